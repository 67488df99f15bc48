"""Running a project in a process of its own, which reads its order from stdin and replies in a file."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from workbench.actions.preparing import prepare_pages
from workbench.actions.running import read_request, run_request
from workbench.engine.process import CTRL_C, cancelling_on_signals, leave
from workbench.project.yamlfile import shown_path
from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.jsontext import storable
from workbench.records.policy import Policy
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store


class _Order(msgspec.Struct):
    project_file: str
    store_root: str
    policy: Policy | None
    reply_file: str


class _Reply(msgspec.Struct):
    """The exit code says nothing, since the user's code can choose it."""

    run_id: str | None = None
    error: str = ""
    is_usage_error: bool = False


def run_in_child(project_file: Path, store_root: Path, policy: Policy | None = None) -> str:
    """Run a project into another's store, so that no two projects share a module.

    Returns the id of the run, however it ended; or of an earlier one, if this would only repeat it.
    If this process is told to stop, the run is cancelled and KeyboardInterrupt is raised.
    """
    with tempfile.TemporaryDirectory() as folder:
        reply_file = Path(folder, "reply.json")
        exit_code = _send(_Order(str(project_file.absolute()), str(store_root), policy, str(reply_file)))
        if not reply_file.exists():
            raise WorkbenchError(
                f"The run of {shown_path(project_file)} ended abruptly (exit {exit_code}). Look in its code for a "
                "call such as os._exit(), a crash or a lack of memory. What was stored will be reused."
            )
        reply = msgspec.json.decode(reply_file.read_bytes(), type=_Reply)
    if reply.run_id is None:
        raise (UsageError if reply.is_usage_error else WorkbenchError)(reply.error)
    return reply.run_id


def _send(order: _Order) -> int:
    child = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=2)
    stopped = False

    def stop(reason: str) -> None:
        nonlocal stopped
        stopped = True
        # On Windows the console tells the child itself, and this would end it at once.
        if sys.platform != "win32":
            child.terminate()

    with cancelling_on_signals(stop):
        child.communicate(msgspec.json.encode(order))
    if stopped:
        raise KeyboardInterrupt
    return child.returncode


def _carry_out(order: _Order) -> _Reply:
    try:
        with Store(Paths(Path(order.store_root))) as store:
            request = replace(read_request(Path(order.project_file), gated=False), policy=order.policy)
            return _Reply(run_request(store, request, once=True).run.run_id)
    except WorkbenchError as error:
        return _Reply(error=storable(str(error)), is_usage_error=isinstance(error, UsageError))
    except KeyboardInterrupt:
        return _Reply(error=CTRL_C)


def _main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=_Order)
    reply = _carry_out(order)
    Path(order.reply_file).write_bytes(msgspec.json.encode(reply))
    if reply.run_id:
        with Store(Paths(Path(order.store_root))) as store:
            prepare_pages(store, find_run(store, reply.run_id))
    leave(0)


if __name__ == "__main__":
    _main()
