import json
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.commands import oloproof
from tests.support.projects import Project
from workbench.actions.starting import start_project
from workbench.records.errors import UsageError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# The store's folder is not watched, so the pause is no part of what the system is known to use.
HANGS_FROM_TEN = """
    import os, time
    def answer(n):
        while n >= 10 and os.path.exists(".oloproof/pause"):
            time.sleep(0.05)
        return "yes"
"""


def events_of(text):
    return [json.loads(line) for line in text.splitlines()]


def paused_after_ten(folder):
    project = Project(folder, HANGS_FROM_TEN, size=20)
    project.write(".oloproof/pause", "")
    child = project.start("--json")
    project.wait_until_stored(10)
    return project, child


def assert_resumes(project):
    (project.folder / ".oloproof/pause").unlink(missing_ok=True)
    with closing(sqlite3.connect(project.folder / ".oloproof/workbench/evidence.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    finished = project.runs()[0].stored_cases
    run = project.run()
    assert (run.completeness, run.cache.execution_hits) == ("COMPLETE", finished)


def test_prints_and_hung_threads_spoil_neither_the_events_nor_the_exit(tmp_path):
    app = """
        import os, time
        from concurrent.futures import ThreadPoolExecutor
        print("importing")
        def chatter():
            while True:
                print("still here")
                time.sleep(0.05)
        def answer(n):
            os.write(1, b"raw")
            os.system("echo child")
            return ThreadPoolExecutor().submit(chatter).result() if n == 0 else "yes"
    """
    project = Project(tmp_path, app, timeout_s=2)
    project.write("release.yaml", "early_stopping: true\nrules: [{id: floor, metric: right, min: 0.9}]")
    done = oloproof("run", "--json", cwd=tmp_path)
    events = events_of(done.stdout)
    assert done.returncode == events[-1]["exit_code"] == events[-2]["verdict"]["exit_code"] == 3
    assert sorted(each["status"] for each in events if each["type"] == "case_executed") == [*["OK"] * 3, "TIMEOUT"]
    assert [each["passed"] for each in events if each["type"] == "case_judged"] == [True] * 3
    assert all(words in done.stderr for words in ("importing", "raw", "child", "every case will run"))


def test_a_run_says_where_the_system_crashed_and_why_nothing_was_gated(tmp_path):
    project = Project(tmp_path, "def answer(n):\n  return {}['text']")
    project.write("release.yaml", "rules: [{id: holds, metric: right, kind: superiority}]")
    done = oloproof("run", cwd=tmp_path)
    assert "4 × The system: KeyError: 'text' (at app.py:2 in answer)" in done.stdout
    assert "Use `oloproof compare`" in done.stderr


def test_a_mistake_is_one_error_event_and_the_system_is_not_called(tmp_path):
    project = Project(tmp_path, "def answer(n): open('called', 'w')")
    project.write("release.yaml", "rules:\n  - id: floor\n    metric: rihgt\n    min: 0.9")
    done = oloproof("run", "--json", cwd=tmp_path)
    (event,) = events_of(done.stdout)
    assert (done.returncode, event["type"]) == (2, "error")
    assert event["message"].startswith("release.yaml:3:")
    assert not (tmp_path / "called").exists()
    assert not project.runs()


@posix
@pytest.mark.parametrize(("number", "words"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_a_signal_leaves_a_cancelled_partial_run(tmp_path, number, words):
    project, child = paused_after_ten(tmp_path)
    child.send_signal(number)
    out, _ = child.communicate(timeout=60)
    (run,) = project.runs()
    assert (child.returncode, run.status, run.completeness) == (5, "CANCELLED", "PARTIAL")
    assert words in run.reason == events_of(out)[-1]["reason"]
    assert_resumes(project)


def test_a_killed_run_shows_as_interrupted(tmp_path):
    project, child = paused_after_ten(tmp_path)
    assert project.runs()[0].status == "RUNNING"
    child.kill()
    child.communicate()
    assert project.runs()[0].status == "INTERRUPTED"
    assert_resumes(project)


@posix
def test_a_full_disk_loses_nothing_that_was_stored(tmp_path):
    import resource

    app = "import time\ndef answer(n):\n  time.sleep(0.02)\n  return 'x' * 40_000"
    project = Project(tmp_path, app, size=100, concurrency={"system": 2})
    child = project.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000)))
    _, errors = child.communicate(timeout=90)
    assert (child.returncode, "full" in errors, "Traceback" in errors) == (5, True, False)
    assert (project.runs()[0].status, project.runs()[0].stored_cases > 0) == ("INTERRUPTED", True)
    assert_resumes(project)


def test_two_first_runs_at_once_both_finish(tmp_path):
    project = Project(tmp_path, "import time\ndef answer(n): return time.sleep(0.02) or 'yes'", size=300)
    children = [project.start(), project.start()]
    assert [(child.communicate(timeout=90)[1], child.returncode) for child in children] == [("", 0)] * 2
    assert [(run.stored_cases, run.metrics[0].estimate) for run in project.runs()] == [(300, 1)] * 2


def test_the_starter_project_ships_from_any_folder_within_it(tmp_path):
    assert oloproof("init", "evals", cwd=tmp_path).returncode == 0
    (tmp_path / "evals" / "notes").mkdir()
    done = oloproof("run", cwd=tmp_path / "evals" / "notes")
    assert (done.returncode, done.stdout.startswith("Can ship")) == (0, True)


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "app.py").write_text("mine")
    with pytest.raises(UsageError, match=r"already has app\.py"):
        start_project(tmp_path, "starter")
    assert not (tmp_path / "oloproof.yaml").exists()
    start_project(tmp_path, "http")
    assert (tmp_path / "README.md").read_text() == "mine"
    with pytest.raises(UsageError, match='Did you mean "starter"'):
        start_project(tmp_path, "startr")
