"""What a run needs of its process: signals, a quiet collector, a clean standard output and a sure exit."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from time import monotonic
from typing import BinaryIO, NoReturn

CTRL_C = "It was stopped with Ctrl-C."
WORKER = "oloproof-worker"
"""The name of each thread that calls the user's code."""
_EXIT_GRACE_S = 3
_ECHO_S = 0.5
"""Signals this close together are one: a terminal sends it to every process, and a parent passes it on as well."""


def interrupt_once() -> None:
    """From now on, one Ctrl-C raises one KeyboardInterrupt."""
    last = -inf

    def handle(number: int, frame: object) -> None:
        nonlocal last
        if monotonic() - last > _ECHO_S:
            last = monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle)


@contextmanager
def cancelling_on_signals(cancel: Callable[[str], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM cancels in good order. A later one acts as it usually does."""
    reasons = {signal.SIGINT: CTRL_C, signal.SIGTERM: "Its process was told to stop (SIGTERM)."}
    pid, first = os.getpid(), inf
    with ExitStack() as restore:

        def handle(number: int, frame: object) -> None:
            nonlocal first
            # A forked child may be signalled before its handlers are restored.
            if os.getpid() != pid or monotonic() - first > _ECHO_S:
                restore.close()
                signal.raise_signal(number)
            elif first == inf:
                first = monotonic()
                cancel(reasons[signal.Signals(number)])

        if threading.current_thread() is threading.main_thread():
            for number in reasons:
                restore.callback(signal.signal, number, signal.signal(number, handle) or signal.SIG_DFL)
            if sys.platform != "win32":
                # A process that the user's code forks must end when told to, and may sleep through a Python handler.
                os.register_at_fork(after_in_child=restore.close)
        yield


@contextmanager
def long_lived() -> Iterator[None]:
    """What is built inside is never scanned for cycles: for imports and datasets that is much of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()


def take_stdout() -> BinaryIO:
    """Standard output, for us alone. From now on whatever else writes there, native code too, reaches stderr."""
    sys.stdout.flush()
    ours = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return ours


def leave(exit_code: int) -> NoReturn:
    """Exit, though the user's code has a call that hangs or a thread that never ends."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    workers = [thread for thread in threading.enumerate() if thread.name == WORKER]
    for worker in workers:
        worker.join(0.2 / len(workers))
    # A thread that is printing while the interpreter shuts down can abort it, with another exit code.
    if any(worker.is_alive() for worker in workers):
        os._exit(exit_code)
    gc.freeze()
    timer = threading.Timer(_EXIT_GRACE_S, os._exit, [exit_code])
    timer.daemon = True
    timer.start()
    sys.exit(exit_code)
