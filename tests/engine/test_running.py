import subprocess

import pytest
from scipy.stats import binomtest

from tests.support.projects import Project
from workbench.actions.child_run import run_in_child
from workbench.actions.running import check_project
from workbench.records.errors import UsageError


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_a_crash_is_missing_and_widens_the_interval(tmp_path, keyword):
    app = f'{keyword} answer(n):\n  if n == 0: raise SystemExit("boom")\n  return "yes" if n % 5 else "no"'
    project = Project(tmp_path, app, size=20)
    run = project.run()
    metric = run.metrics[0]
    assert (run.status, metric.n_observed, metric.n_missing, metric.estimate) == ("DECIDED", 19, 1, 16 / 19)
    assert metric.interval.lower == pytest.approx(binomtest(16, 20).proportion_ci().low)
    assert metric.interval.upper == pytest.approx(binomtest(17, 20).proportion_ci().high)
    fault = project.observations(run)[0].error
    assert (fault.type, fault.message, fault.detail) == ("SystemExit", "boom", {"traceback": ["app.py:2 in answer"]})


def test_calls_overlap_up_to_the_concurrency_and_no_further(tmp_path):
    app = """
        import threading
        barrier, room = threading.Barrier(3, timeout=30), threading.Semaphore(3)
        def answer(n):
            assert room.acquire(blocking=False)
            barrier.wait()
            room.release()
            return "yes"
    """
    assert Project(tmp_path, app, size=12, concurrency={"system": 3}).outputs() == ["yes"] * 12


@pytest.mark.parametrize(
    "app",
    [
        "import time\ndef answer(n): return time.sleep(8) if n == 1 else 'yes'",
        "import asyncio\nasync def answer(n): return await asyncio.sleep(8) if n == 1 else 'yes'",
    ],
)
def test_a_call_that_hangs_times_out_and_the_rest_go_on(tmp_path, app):
    project = Project(tmp_path, app, timeout_s=0.7, concurrency={"system": 1})
    assert [each.status for each in project.observations()] == ["OK", "TIMEOUT", "OK", "OK"]


def test_a_coroutine_that_blocks_its_loop_does_not_take_every_later_case_with_it(tmp_path):
    app = "import time\nasync def answer(n): return time.sleep(15) if n == 0 else 'yes'"
    observations = Project(tmp_path, app, size=8, timeout_s=0.7, concurrency={"system": 1}).observations()
    assert (observations[0].status, observations[-1].status) == ("TIMEOUT", "OK")


def test_transient_errors_get_four_attempts_and_what_they_spent_counts(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.engine.retries._FIRST_WAIT_S", 0.001)
    app = """
        from collections import Counter
        from oloproof import TransientError, current_case
        attempts = Counter()
        def answer(n):
            attempts[n] += 1
            current_case().usage(cost_usd=1)
            current_case().artifact("attempt", attempts[n])
            if attempts[n] <= n:
                raise TransientError("busy", retryable=n != 1)
            return "yes"
    """
    observations = Project(tmp_path, app, size=5).observations()
    assert [(each.status, each.cost_usd) for each in observations] == [
        *[("OK", 1), ("ERROR", 1), ("OK", 3), ("OK", 4), ("ERROR", 4)]
    ]
    assert [each.payload for each in observations[2].artifacts] == [3]


def test_repeats_usage_and_artifacts_survive_the_cache(tmp_path):
    app = """
        from oloproof import current_case, system
        @system(version=7)
        def answer(n):
            case = current_case()
            case.usage(input_tokens=2, output_tokens=1, cost_usd=0.25)
            case.usage(input_tokens=3, cost_usd=0.5)
            case.citations(["a"])
            return "yes" if case.replicate else "no"
    """
    cost = {"id": "cost_per_task", "type": "mean", "source": "cost_usd", "cap": 1}
    project = Project(tmp_path, app, replicates=2, metrics=[cost])
    for run in (project.run(), project.run()):
        last = project.observations(run)[-1]
        assert (last.repeat, last.cost_usd, last.input_tokens, last.output_tokens) == (1, 0.75, 5, None)
        assert last.artifacts[0].payload == {"ids": ["a"]}
        assert (run.system.version, run.metrics[0].estimate, run.metrics[0].n_total) == ("7", 0.5, 4)
        assert [spec.cap for spec in run.specs if spec.id == "cost_per_task"] == [1]
    assert run.cache.execution_hits == 8


@pytest.mark.parametrize("budget", [{"model_calls": 3}, {"usd": 0.3}, {"tokens": 30}])
def test_a_budget_leaves_a_partial_run_that_the_next_one_completes(tmp_path, budget):
    app = "from oloproof import current_case\ndef answer(n): current_case().usage(cost_usd=0.1, input_tokens=10)"
    project = Project(tmp_path, app, size=6, budget=budget, concurrency={"system": 1})
    run = project.run()
    assert (run.completeness, run.stored_cases) == ("PARTIAL", 3)
    assert "budget" in run.reason
    assert project.run().completeness == "COMPLETE"


def test_a_budget_that_cannot_see_the_cost_stops_the_run(tmp_path):
    run = Project(tmp_path, budget={"usd": 5}, concurrency={"system": 1}).run()
    assert (run.stored_cases, "reported no cost" in run.reason) == (1, True)


def test_outputs_become_plain_json_or_an_error_that_names_the_path(tmp_path):
    app = """
        import dataclasses, enum, numpy
        Point = dataclasses.make_dataclass("Point", ["x"])
        loop = []
        loop.append(loop)
        Colour = enum.Enum("Colour", {"RED": "red"})
        OUTPUTS = [{1: (Point(numpy.float32(2)), Colour.RED, "\\ud800")}, {"a": [0, {1}]}, {"b": float("nan")}, loop]
        def answer(n): return OUTPUTS[n]
    """
    plain, *faulty = Project(tmp_path, app).observations()
    assert plain.output == {"1": [{"x": 2.0}, "red", "\ufffd"]}
    for observation, words in zip(faulty, ["output.a.1 is of type set", "output.b is nan", "nested"], strict=True):
        assert words in observation.error.message


def test_a_system_cannot_change_its_case(tmp_path):
    project = Project(tmp_path, "def answer(items): return items.pop()", replicates=2)
    project.cases([{"id": 1, "input": [1, 2]}])
    assert project.outputs() == [2, 2]


def test_recorded_answers_are_replayed_by_id(tmp_path):
    project = Project(tmp_path, system={"name": "log", "recorded": "log.csv"})
    project.write("log.csv", "case_id,output\nc2,no\nc0,yes\nc1,yes\n")
    assert [(each.output, each.latency_ms) for each in project.observations()[:3]] == [
        *[("yes", None), ("yes", None), ("no", None)]
    ]
    assert project.runs()[0].metrics[0].n_missing == 1


def test_a_run_records_its_commit_and_whether_the_tree_was_clean(tmp_path):
    project = Project(tmp_path)
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *arguments], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    project.run()
    assert (project.run().provenance.git_commit, project.runs()[0].provenance.git_clean) == (commit, True)
    project.write("app.py", "def answer(n): return 1")
    assert project.run().provenance.git_clean is False


def test_checking_a_project_runs_none_of_its_code(tmp_path):
    Project(tmp_path, "raise SystemExit")
    assert check_project(tmp_path / "oloproof.yaml").suite.size == 4
    assert not (tmp_path / ".oloproof").exists()


def test_children_run_projects_with_the_same_module_names_into_one_store(tmp_path):
    home = Project(tmp_path)
    Project(tmp_path / "a")
    Project(tmp_path / "b", "def answer(n): return 'no'")
    a, b, again = (run_in_child(tmp_path / name / "oloproof.yaml", tmp_path) for name in "aba")
    assert {run.run_id: run.metrics[0].estimate for run in home.runs()} == {a: 1, b: 0}
    assert again == a
    Project(tmp_path / "b", "import absent")
    with pytest.raises(UsageError, match="No module named 'absent'"):
        run_in_child(tmp_path / "b" / "oloproof.yaml", tmp_path)


def test_waiting_behind_a_coroutine_that_blocks_is_no_fault_of_a_case(tmp_path):
    app = "import time\nasync def answer(n): time.sleep(60 if n == 1 else 0.3)"
    found = Project(tmp_path, app, size=6, timeout_s=1).observations()
    assert [each.status for each in found] == ["OK", "TIMEOUT", "OK", "OK", "OK", "OK"]


@pytest.mark.parametrize("name", ["release.yml", "Release.YML", "releases.yaml", "release.yaml.txt"])
def test_a_misnamed_policy_does_not_let_a_release_through(tmp_path, name):
    project = Project(tmp_path)
    project.write(name, "rules: [{id: floor, metric: right, min: 0.99}]")
    with pytest.raises(UsageError, match=r"Rename it release\.yaml"):
        project.run()


def test_a_reference_that_leads_nowhere_is_found_before_any_call(tmp_path):
    check = {"type": "json_schema", "criterion": "valid", "schema": {"items": {"$ref": "#/$defs/item"}}}
    with pytest.raises(UsageError, match=r"oloproof\.yaml:\d+: the schema refers to"):
        Project(tmp_path, evaluators=[check]).run()
    check["schema"]["$defs"] = {"item": {"type": "string"}}
    assert Project(tmp_path, evaluators=[check]).run().metrics[0].estimate == 1
