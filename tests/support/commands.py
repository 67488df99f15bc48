"""Running the real command in its own process."""

import json
import os
import subprocess
import sys

OLOPROOF = [sys.executable, "-P", "-m", "workbench"]


def oloproof(*arguments, cwd, env=None, timeout=120):
    return subprocess.run(
        [*OLOPROOF, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
    )


def oloproof_json(*arguments, cwd, exit_code=0):
    done = oloproof(*arguments, "--json", cwd=cwd)
    assert done.returncode == exit_code, done.stderr
    return json.loads(done.stdout)
