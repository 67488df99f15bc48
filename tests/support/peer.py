"""The published engine, in an environment of its own, as a peer to run beside ours."""

import json
import os
import subprocess
from pathlib import Path

import pytest

_ENVIRONMENT = Path(__file__).resolve().parents[2] / ".peer"
_APP = """\
import time


def reply(ticket):
    time.sleep({pause})
    return {{"label": "other" if ticket["n"] % 10 == 0 else "billing"}}
"""
_PROJECT = """\
project: peer
dataset: cases.jsonl
system: {name: desk, version: "1", callable: "app:reply"}
evaluators:
  - {type: exact_match, criterion: routed, field: label}
concurrency: {system: 1}
"""


@pytest.fixture(scope="session")
def peer():
    """The path of its `oloproof` script."""
    for script in (_ENVIRONMENT / "bin" / "oloproof", _ENVIRONMENT / "Scripts" / "oloproof.exe"):
        if script.exists():
            return script
    pytest.skip("the published engine is not installed in .peer/ (`make test` installs it)")


def peer_environment(home):
    """It keeps a key in the home folder, so it gets one of its own. It makes that key only outside CI."""
    home.mkdir(exist_ok=True)
    kept = {name: value for name, value in os.environ.items() if name not in ("CI", "GITHUB_ACTIONS")}
    return kept | {"HOME": str(home), "USERPROFILE": str(home)}


def start_peer(peer, *arguments, cwd, home):
    env = peer_environment(home)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([peer, *arguments], cwd=cwd, env=env, encoding="utf-8", **pipes)


def write_peer_project(folder, size, pause=0.0):
    """A synthetic project in which every tenth case fails `routed`, under a floor of 60%."""
    folder.mkdir(exist_ok=True)
    cases = ({"id": f"t{n:05}", "input": {"n": n}, "expected": {"label": "billing"}} for n in range(size))
    files = {
        "cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
        "app.py": _APP.format(pause=pause),
        "oloproof.yaml": _PROJECT,
        "release.yaml": "rules:\n  - {id: routed-floor, metric: routed, min: 0.6}\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder
