"""Commands that run the user's code do so in a child process, since that code can end its process with any exit code.

The parent exits with the code that the child reports over a socket once it has finished, and otherwise with an error.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from workbench.engine.process import interrupt_once, leave
from workbench.records.errors import WorkbenchError

FORKS = sys.platform == "linux"
"""Forking saves starting Python again, but macOS's own libraries are not safe after it."""

_SOCKET_VARIABLE = "OLOPROOF_SUPERVISOR"
_to_parent: socket.socket | None = None


def supervise(command: Callable[[], int]) -> NoReturn:
    """Carry out the command of `sys.argv`, which returns its exit code."""
    if inherited := os.environ.pop(_SOCKET_VARIABLE, None):
        _carry_out(command, socket.socket(fileno=int(inherited)))
    to_child, to_parent = socket.socketpair()
    with to_child:
        pid, wait = _fork(command, to_parent, to_child) if FORKS else _spawn(to_parent)
        to_parent.close()
        _pass_on_signals(pid)
        report = _receive(to_child)
        status = wait()
    sys.exit(report[0] if report else _explain(status))


def settle(exit_code: int) -> None:
    """The parent exits with the first code that is settled, whatever becomes of this process afterwards."""
    if _to_parent:
        _to_parent.send(bytes([exit_code]))


def _fork(
    command: Callable[[], int], to_parent: socket.socket, to_child: socket.socket
) -> tuple[int, Callable[[], int]]:
    # If our own parent ignores this signal, so would we, and there would be no status to wait for.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pid = os.fork()
    if pid == 0:
        to_child.close()
        _carry_out(command, to_parent)
    return pid, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _spawn(to_parent: socket.socket) -> tuple[int, Callable[[], int]]:
    to_parent.set_inheritable(True)
    environment = os.environ | {_SOCKET_VARIABLE: str(to_parent.fileno())}
    child = subprocess.Popen([sys.executable, "-P", "-m", "workbench", *sys.argv[1:]], env=environment, close_fds=False)
    return child.pid, child.wait


def _carry_out(command: Callable[[], int], to_parent: socket.socket) -> NoReturn:
    global _to_parent
    _to_parent = to_parent
    # A process that the user's code starts must not keep the parent waiting.
    to_parent.set_inheritable(False)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=to_parent.close)
    threading.Thread(target=_end_with_parent, args=[to_parent], daemon=True).start()
    interrupt_once()
    exit_code = command()
    settle(exit_code)
    leave(exit_code)


def _end_with_parent(to_parent: socket.socket) -> None:
    """The parent sends nothing, so the wait ends only if it is killed."""
    _receive(to_parent)
    os._exit(WorkbenchError.exit_code)


def _receive(end: socket.socket) -> bytes:
    with suppress(ConnectionError):
        return end.recv(1)
    return b""


def _pass_on_signals(pid: int) -> None:
    def pass_on(number: int, frame: object) -> None:
        # On Windows the console tells the child itself, and os.kill would end it at once.
        if sys.platform != "win32":
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)


def _explain(status: int) -> int:
    from workbench.cli.output import console, report_error

    if status < 0:
        how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        remedy = "Unless you stopped it, look for a crash in native code or a lack of memory."
    else:
        how = f"exited with code {status}"
        remedy = "Look in the system and the evaluators for a call such as os._exit(), and raise an exception instead."
    if sys.stderr.isatty():
        # The progress bar was cut short.
        console(stderr=True).line()
        console(stderr=True).show_cursor()
    message = f"The run's process {how} before anything was decided. {remedy} What was stored will be reused."
    return report_error(WorkbenchError(message), as_json="--json" in sys.argv)
