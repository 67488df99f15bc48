"""Each sample store against what the engine that wrote it reported."""

import hashlib
import json

import numpy as np
import pytest

from tests.support.published import SAMPLES, unpack
from workbench.actions.opening import open_project
from workbench.records.gates import Comparison, Signoff
from workbench.records.interventions import Intervention
from workbench.records.labels import Label, RegistryEntry
from workbench.records.values import ERROR, EXCLUDED, OK
from workbench.store.attached import read_attached
from workbench.store.cases import all_observations, read_cases
from workbench.store.gates import read_gates
from workbench.store.health import Health, read_health
from workbench.store.paths import Paths
from workbench.store.runs import find_run, list_runs, read_slice_metrics, read_values

NUMBERS = ("metric", "scope", "estimate", "n_total", "n_eligible", "n_observed", "n_missing", "method")


@pytest.fixture
def sample(shared, tmp_path, request):
    def opened(name):
        store = open_project(Paths(unpack(shared, name, tmp_path)))
        request.addfinalizer(store.close)
        return store

    return opened


def ours(metrics):
    return [[*(getattr(each, name) for name in NUMBERS), each.interval.lower, each.interval.upper] for each in metrics]


def theirs(metrics):
    return [[each[name] for name in (*NUMBERS, "lower", "upper")] for each in metrics]


def check_gate(gate, expected, metrics):
    assert [gate.release_action, gate.exit_code, list(gate.reasons), gate.policy_digest] == [
        expected[name] for name in ("release_action", "exit_code", "reasons", "policy_digest")
    ]
    for decision, rule in zip(gate.decisions, expected["rules"], strict=True):
        for name in ("rule_id", "state", "release_action", "threshold", "max_failures", "margin"):
            assert getattr(decision, name) == rule[name]
        assert list(decision.reasons) == rule["reasons"]
        assert decision.direction == ("min" if decision.kind == "observed_count" else rule["direction"] or "min")
        assert ours([decision])[0] in theirs(each for each in metrics if each["metric"] == rule["metric"])


def failing_as_the_engine_counts(values):
    failing = values.status()[:, 0] != OK
    for each in values.run.evaluators:
        failing |= values.state(each.criterion)[:, 0] == ERROR
        if each.value_type == "binary":
            failing |= values.value(each.criterion)[:, 0] == 0
    return np.count_nonzero(failing)


def check_run(store, expected):
    run = find_run(store, expected["run_id"])
    assert [run.parent_run_id, run.status, run.completeness, run.system.name, run.system.version] == [
        expected[name] for name in ("parent_run_id", "status", "completeness", "system", "system_version")
    ]
    assert (run.suite.size, run.stored_cases) == (expected["cases"], expected["stored_cases"])
    assert ours(run.metrics) == theirs(expected["metrics"])
    assert ours(read_slice_metrics(store, run)) == theirs(expected["slice_metrics"])
    assert failing_as_the_engine_counts(read_values(store, run)) == expected["failing_cases"]
    own = [expected["gate"] | {"metrics": expected["metrics"]}] if expected["gate"] else []
    later = [each for each in expected["later_gates"] if not any(same_gate(each, gate) for gate in own)]
    for gate, each in zip(read_gates(store, run.run_id), own + later, strict=True):
        check_gate(gate, each, each["metrics"])
    signoffs = read_attached(store, Signoff, run.run_id)
    assert [{"id": s.id, "approvers": [a.by for a in s.approvals]} for s in signoffs] == expected["signoffs"]


def same_gate(later, own):
    return later["policy_digest"] == own["policy_digest"] and all(each in own["metrics"] for each in later["metrics"])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_matches_what_its_engine_reported_and_is_left_unchanged(shared, tmp_path, name):
    expected = json.loads((shared / "stores" / f"{name}.expected.json").read_text(encoding="utf-8"))
    paths = Paths(unpack(shared, name, tmp_path))
    files = [each for each in paths.folder.rglob("*") if each.is_file() and not each.name.endswith("-shm")]
    before = [hashlib.sha256(each.read_bytes()).digest() for each in files]
    with open_project(paths) as store:
        assert read_health(store) == Health((), 0, None)
        listed = {run["run_id"] for run in expected["runs"] if not run["parent_run_id"]}
        assert {run.run_id for run in list_runs(store)} == listed
        for run in expected["runs"]:
            check_run(store, run)
        reports = {each.id: each for each in read_attached(store, Intervention)}
        comparisons = {each.id: each for each in read_attached(store, Comparison)}
    assert [hashlib.sha256(each.read_bytes()).digest() for each in files] == before

    for each in expected["diagnoses"]:
        report = reports.pop(each["id"])
        for field in ("criterion", "counts", "selected", "control_passed", "recovered", "missing", "confirmed"):
            assert getattr(report, field) == each[field]
        assert (report.run_id, report.kind) == (each["parent_run_id"], each["intervention"])
        assert [(s.label, s.cases, s.of, len(s.experiments)) for s in report.suggestions] == [
            (s["label"], s["cases"], s["of"], len(s["experiments"])) for s in each["recommendations"]
        ]
    for each in expected["comparisons"]:
        comparison = comparisons.pop(each["id"])
        assert (comparison.run_id, comparison.baseline_run_id) == (each["candidate_run_id"], each["baseline_run_id"])
        assert ours(comparison.differences) == theirs(each["differences"])
        assert len(comparison.slice_differences) == each["slice_differences"]
        assert (comparison.gate is None) == (each["gate"] is None)
        if comparison.gate:
            check_gate(comparison.gate, each["gate"], each["differences"])
    assert not reports and not comparisons


@pytest.mark.parametrize("name", ["errors-and-exclusions", "support-agent", "churn-model", "replicates", "support-rag"])
def test_the_cases_add_up_to_the_stored_rates(sample, name):
    store = sample(name)
    run = list_runs(store)[0]
    values = read_values(store, run)
    rates = [each for each in run.metrics if run.spec(each.metric).type == "rate"]
    assert rates
    for metric in rates:
        assert np.count_nonzero(values.state(metric.metric)[:, 0] == EXCLUDED) == metric.n_excluded
        if metric.n_observed and not run.evaluator(metric.metric).errors_fail:
            assert np.nanmean(values.value(metric.metric)) == pytest.approx(metric.estimate)


def test_a_killed_run_has_been_silent_since_its_last_event(sample):
    store = sample("killed")
    run = list_runs(store)[0]
    last = (store.paths.folder / "live" / f"{run.run_id}.jsonl").read_text(encoding="utf-8").splitlines()[-1]
    assert store.mirror.scalar("SELECT seen_at FROM runs WHERE running") == pytest.approx(
        np.datetime64(json.loads(last)["timestamp"].rstrip("Z"), "us").astype(float) / 1e6, abs=0.01
    )


def test_labels_and_the_registry_lead_to_the_judge(sample):
    store = sample("judge-and-labels")
    (run,) = list_runs(store)
    (entry,) = read_attached(store, RegistryEntry)
    judge = run.evaluator(entry.criterion)
    assert (judge.judge, judge.digest, entry.status, entry.agreement.estimate) == (True, entry.id, "VALIDATED", 0.95)
    labels = read_attached(store, Label, run.run_id)
    verdicts = {each.case.id: each.observations[0].measurements for each in read_cases(store, run, range(20))}
    assert sum(verdicts[each.case_id][each.criterion].value == each.passed for each in labels) == 19


def test_a_blob_is_read_whole(sample):
    store = sample("odd-text")
    (blob,) = (each for each in (store.paths.folder / "blobs").rglob("*") if each.is_file())
    payloads = [each.payload for found in all_observations(store, list_runs(store)[0]) for each in found.artifacts]
    assert json.loads(blob.read_bytes()) in payloads
