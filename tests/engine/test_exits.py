"""Whatever the user's code does to its process, the command's exit code is a decision or an error."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.commands import oloproof
from tests.support.forked import forked, posix
from tests.support.projects import Project
from workbench.actions.starting import start_project

pytestmark = posix

IMPORTS = "import atexit, ctypes, os, signal, sys, time\n"
FAILING = "rules: [{id: floor, metric: right, max_failures: 0}]"
# As on macOS and Windows.
SPAWNING = "from workbench.cli import main, supervisor; supervisor.FORKS = False; main.main()"


@pytest.fixture(params=[["-m", "workbench"], ["-c", SPAWNING]], ids=["default", "spawning"])
def start(request, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    command = [sys.executable, "-P", *request.param, "run"]
    return lambda: subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes)


@pytest.mark.parametrize(
    ("app", "words"),
    [
        ("def answer(n): os._exit(0)", "code 0"),
        ("def answer(n): os._exit(1)", "code 1"),
        ("os._exit(0)", "code 0"),
        ("def answer(n): ctypes.CDLL(None).exit(0)", "code 0"),
        ("def answer(n): ctypes.CDLL(None)._exit(0)", "code 0"),
        ("def answer(n): os.execvp('true', ['true'])", "code 0"),
        ("def answer(n): os.kill(os.getpid(), signal.SIGKILL)", "signal 9"),
    ],
)
def test_a_system_that_ends_its_process_is_an_error(tmp_path, app, words):
    Project(tmp_path, IMPORTS + app)
    done = forked("run", "--json", cwd=tmp_path)
    last = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, last["type"], last["exit_code"]) == (5, "error", 5)
    assert words in last["message"] and words in done.stderr


@pytest.mark.parametrize(
    "app",
    [
        "def answer(n): return 'yes'\ndef check(it): os._exit(0)",
        "signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))\ndef answer(n): return 'yes'\n"
        "def check(it): os.kill(os.getpid(), signal.SIGUSR1) or time.sleep(30)",
    ],
)
def test_an_evaluator_that_ends_its_process_leaves_an_interrupted_run(tmp_path, start, app):
    project = Project(
        tmp_path, IMPORTS + app, 1, evaluators=[{"type": "python", "criterion": "c", "callable": "app:check"}]
    )
    child = start()
    assert "before anything was decided" in child.communicate(timeout=60)[1]
    assert (child.returncode, project.runs()[0].status) == (5, "INTERRUPTED")


def test_an_exit_after_the_decision_does_not_change_it(tmp_path, start):
    Project(tmp_path, IMPORTS + "atexit.register(os._exit, 0)\ndef answer(n): return 'no'").write(
        "release.yaml", FAILING
    )
    child = start()
    assert (child.communicate(timeout=60)[1], child.returncode) == ("", 1)


def test_a_reranker_that_ends_its_process_is_an_error(tmp_path):
    start_project(tmp_path, "rag")
    (tmp_path / "quitter.py").write_text("import os\ndef rerank(given, passages): os._exit(0)")
    forked("run", cwd=tmp_path)
    options = ["--criterion=right_answer", "--intervention=reranker", "--reranker=quitter:rerank"]
    done = forked("diagnose", *options, cwd=tmp_path)
    assert (done.returncode, "exited with code 0" in done.stderr) == (5, True)


def test_a_breakpoint_reads_standard_input(tmp_path, start):
    Project(tmp_path, "def answer(n):\n  breakpoint()\n  return 'yes'", size=1)
    child = start()
    assert "42" in child.communicate("p n + 42\ncontinue\n", timeout=60)[0]
    assert child.returncode == 0


def test_a_terminals_ctrl_c_counts_once(tmp_path, start):
    project = Project(tmp_path, IMPORTS + "def answer(n): time.sleep(60 * n)", size=2)
    child = start()
    project.wait_until_stored(1)
    os.killpg(child.pid, signal.SIGINT)
    assert (child.communicate(timeout=30)[1], child.returncode) == ("", 5)
    assert project.runs()[0].status == "CANCELLED"


def test_ctrl_c_while_the_system_loads_is_quiet(tmp_path, start):
    Project(tmp_path, IMPORTS + "print(flush=True)\ntime.sleep(60)")
    child = start()
    child.stdout.readline()
    os.killpg(child.pid, signal.SIGINT)
    assert (child.communicate(timeout=30)[1], child.returncode) == ("", 130)


def test_a_killed_command_takes_its_run_with_it(tmp_path, start):
    project = Project(tmp_path, IMPORTS + "def answer(n): time.sleep(600 * n)", size=2)
    child = start()
    project.wait_until_stored(1)
    child.kill()
    child.communicate(timeout=30)
    deadline = time.monotonic() + 30
    while project.runs()[0].status != "INTERRUPTED":
        assert time.monotonic() < deadline


def test_a_system_can_terminate_a_process_that_it_forked(tmp_path):
    app = """
        import multiprocessing, time
        def hang(started):
            started.set()
            time.sleep(20)
        def answer(n):
            context = multiprocessing.get_context("fork")
            process = context.Process(target=hang, args=[started := context.Event()])
            process.start()
            started.wait()
            process.terminate()
            process.join()
            return process.exitcode
    """
    project = Project(tmp_path, app, size=1)
    assert oloproof("run", cwd=tmp_path).returncode == 0
    assert project.observations(project.runs()[0])[0].output == -signal.SIGTERM


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_decision_is_shown_and_stands_whatever_stops_the_preparing_of_pages(tmp_path, start, ending):
    app = f"""
        import os, signal
        from workbench.actions import preparing
        preparing.needs_preparing = lambda *_: os.kill(os.getpid(), signal.{ending})
        def answer(n): return "no"
    """
    Project(tmp_path, app).write("release.yaml", FAILING)
    child = start()
    shown, errors = child.communicate(timeout=60)
    assert ("(exit 1)" in shown, errors, child.returncode) == (True, "", 1)


def test_an_option_before_the_command_is_a_usage_error(tmp_path):
    done = oloproof("--json", "run", cwd=tmp_path)
    assert (done.returncode, "--json goes after the command" in done.stderr) == (2, True)
