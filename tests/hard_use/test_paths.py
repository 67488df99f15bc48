"""Folders and files named as people name them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.browser import client_for
from tests.support.forked import forked, posix
from tests.support.stocked import READING, WRITING, publish

pytestmark = posix
NAMES = ["my evals #2 (50%25) ?mode=rw&x é界", "[a]* $HOME 'q' \"d\" `b`;\\"]
MAKEFILE = Path(__file__).parents[2] / "Makefile"


@pytest.mark.parametrize("name", NAMES)
def test_every_command_works_in_such_a_folder_and_on_such_files(stocked, name):
    project = stocked.rename(stocked.with_name(name))
    publish(project)
    shutil.copy(project / "new.csv", project / f"{name}.csv")
    sharing = [("export", "latest", "-o", name), ("verify", name), ("report", "latest", "--html", f"{name}.html")]
    for arguments in [*READING, *WRITING, ("scores", "import", f"{name}.csv"), *sharing]:
        done = forked(*arguments, cwd=project)
        assert done.returncode == 0, (arguments, done.stderr)
    listed = forked("runs", "--json", "--config", project / "oloproof.yaml", cwd=project.parent).document
    assert {name, "desk", "app"} <= {each["system"] for each in listed["runs"]}
    assert client_for(project).get("/api/runs").json["runs"] == listed["runs"]
    assert "sel_" in client_for(project).get("/candidates").text
    assert [each.name for each in project.parent.iterdir()] == [name]


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize("name", [*NAMES, "~/evals"])
def test_make_hands_the_folder_over_as_it_was_typed(tmp_path, name):
    script = tmp_path / "bin" / "oloproof"
    script.parent.mkdir()
    script.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))", encoding="utf-8")
    script.chmod(0o755)
    make = ["make", "-s", "-f", MAKEFILE, "-o", f"{tmp_path}/installed", "ui", f"VENV={tmp_path}", f"DIR={name}"]
    assert json.loads(subprocess.run(make, capture_output=True, check=True).stdout) == ["ui", name]


def test_a_folder_may_start_from_home_where_no_shell_expanded_it(stocked, monkeypatch):
    monkeypatch.setenv("HOME", str(stocked.parent))
    monkeypatch.setenv("OLOPROOF_HOME", "~/project")
    assert len(forked("runs", "--json", cwd=stocked.parent).document["runs"]) == 3
