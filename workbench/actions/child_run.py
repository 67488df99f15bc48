"""The process that `running.run_in_child` starts. It reads its order from stdin, and replies in a file."""

import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from workbench.actions.running import read_request, run_request
from workbench.engine.process import CTRL_C, leave
from workbench.records.errors import WorkbenchError
from workbench.records.policy import Policy
from workbench.store.paths import Paths
from workbench.store.store import Store


def main() -> None:
    project_file, root, policy, reply = msgspec.json.decode(
        sys.stdin.buffer.read(), type=tuple[str, str, Policy | None, str]
    )
    try:
        with Store(Paths(Path(root))) as store:
            request = replace(read_request(Path(project_file), gated=False), policy=policy)
            text, exit_code = run_request(store, request, once=True).run.run_id, 0
    except WorkbenchError as error:
        text, exit_code = str(error), error.exit_code
    except KeyboardInterrupt:
        text, exit_code = CTRL_C, WorkbenchError.exit_code
    Path(reply).write_text(text, encoding="utf-8", errors="replace")
    leave(exit_code)


if __name__ == "__main__":
    main()
