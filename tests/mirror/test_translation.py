"""Their records as ours, on synthetic stores."""

import json
import math
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.damage import with_an_odd_value
from tests.support.forked import posix
from tests.support.mirrored import contents, problems
from tests.support.published import PublishedStore, new_key, now, scenarios
from workbench.actions.opening import open_project
from workbench.records.cases import Artifact, Case, Fault, Measurement
from workbench.records.gates import Comparison, Signoff
from workbench.records.interventions import Intervention
from workbench.records.labels import Label, RegistryEntry
from workbench.records.suites import suite_of
from workbench.store.attached import read_attached
from workbench.store.cases import all_cases, all_observations
from workbench.store.gates import read_gates
from workbench.store.runs import find_run, list_runs, read_values


def observed(published):
    with open_project(published.paths) as store:
        return list(all_observations(store, list_runs(store)[0])), problems(store)


def test_a_run_has_its_verdicts_and_the_digest_that_ours_would_have(published):
    row, verdicts = published.whole_run(50, ("correct", "polite"))
    stored = published.get("suites", row["suite_digest"])["scenarios"]
    cases = [Case(each["id"], each["input"], each["expected"], each["metadata"]) for each in stored]
    with open_project(published.paths) as store:
        (run,) = list_runs(store)
        assert (run.suite, list(all_cases(store, run))) == (suite_of("cases", cases), cases)
        assert {name: read_values(store, run).value(name)[:, 0].tolist() for name in verdicts} == verdicts
        assert run.metrics[0].n_false == verdicts["correct"].count(False)


def test_each_gate_has_its_own_numbers_and_threshold_and_none_repeats(published):
    run, verdicts = published.whole_run(60)
    stricter = published.rate("correct", sum(verdicts["correct"]), 60, level=0.99)
    published.gate_later(published.gate(run, stricter, 0.8) | {"advice": [{"rule_id": "floor", "more_cases": 40}]})
    published.gate_later(run["gate"])
    open_project(published.paths).close()
    published.put("runs", run, run["id"])  # as drawing a label sample does
    with open_project(published.paths) as store:
        own, later = (gate.decisions[0] for gate in read_gates(store, run["id"]))
    assert (own.threshold, own.confidence_level, own.plan) == (0.5, 0.95, None)
    assert (later.threshold, later.confidence_level, later.plan.even_odds) == (0.8, 0.99, 100)
    assert later.interval.lower == stricter["interval"]["lower"] < own.interval.lower


def test_a_rule_of_a_family_has_the_wider_interval_that_decided_it(published):
    run, _ = published.whole_run(60)
    gate = published.gate(run, run["metrics"][0], 0.5)
    gate["decisions"][0] |= {"decided_lower": 0.6, "decided_upper": 0.99, "adjusted_level": 0.025}
    published.gate_later(gate)
    with open_project(published.paths) as store:
        (decision,) = read_gates(store, run["id"])[-1].decisions
    assert (decision.interval.lower, decision.interval.upper, decision.confidence_level) == (0.6, 0.99, 0.975)


def test_errors_exclusions_and_cache_hits_keep_their_meaning(published):
    run = published.start(published.suite(scenarios(4)))
    fault = {"type": "ValueError", "message": "boom", "detail": None}
    excluded = {"status": "NOT_APPLICABLE", "not_applicable_reason": "no_expected"}
    shared = published.answer({"correct": {"status": "ERROR", "error": fault}})
    published.link(run, "c000000", published.answer({"correct": excluded}, status="TIMEOUT", error=fault, usage=None))
    published.link(run, "c000001", shared)
    published.link(run, "c000003", shared | {"execution_from_cache": True, "judgments_from_cache": ["correct"]})
    (timeout, first, again), _ = observed(published)
    assert (timeout.status, timeout.error, timeout.cost_usd) == ("TIMEOUT", Fault("ValueError", "boom"), None)
    assert timeout.measurements["correct"] == Measurement(None, "NOT_APPLICABLE", "no_expected")
    assert first.measurements["correct"] == Measurement(None, "ERROR", "ValueError: boom")
    assert (first.cached, again.cached, again.measurements["correct"].cached, again.position) == (False, True, True, 3)


def test_repeats_are_learned_from_the_first_case_of_a_run_in_progress(published):
    run = published.start(published.suite(scenarios(2)))
    assert observed(published) == ([], [])
    for case_id in ("c000001", "c000000"):
        published.link(run, case_id, *(published.answer({"correct": each}) for each in (True, False, True)))
        found, _ = observed(published)
    assert [(each.position, each.repeat, each.measurements["correct"].value) for each in found] == [
        (position, repeat, repeat != 1) for position in range(2) for repeat in range(3)
    ]


def test_imported_scores_have_no_output_and_no_latency(published):
    run = published.start(published.suite(scenarios(1)), config={"imported_from": "unknown", "file": "a.csv"})
    published.link(run, "c000000", published.answer({"correct": {"outcome": {"score": 0.25}}}, output={}))
    ((each,), _) = observed(published)
    assert (each.output, each.latency_ms, each.measurements["correct"].value) == (None, None, 0.25)


@pytest.mark.parametrize("kind", ["DETERMINISTIC", "LLM_JUDGE", "MODEL", "CUSTOM", "NOT_YET_INVENTED"])
def test_only_a_deterministic_evaluator_is_no_judge(published, kind):
    spec = {"id": "correct", "criterion": "correct", "type": "BINARY_RATE", "on_execution_error": "fail"}
    published.start(published.suite(scenarios(1)), kind=kind, metric_specs=[spec])
    with open_project(published.paths) as store:
        (evaluator,) = list_runs(store)[0].evaluators
    assert (evaluator.judge, evaluator.errors_fail) == (kind != "DETERMINISTIC", True)


@posix
def test_blobs_are_read_but_never_from_outside_their_folder(published, tmp_path):
    good, linked, escaping = new_key(), new_key(), "sha256:../../../../secret.json"
    (tmp_path / "secret.json").write_text('"secret"')
    files = {key: published.paths.folder / "blobs" / "sha256" / key[7:9] / key[7:] for key in (good, linked)}
    for file in files.values():
        file.parent.mkdir(parents=True, exist_ok=True)
    files[good].write_text('{"log": "long"}')
    files[linked].symlink_to(tmp_path / "secret.json")
    keys = [published.put("artifacts", {"kind": "log", "blob": True}, key) for key in (good, linked, escaping)]
    keys.append(published.put("artifacts", {"kind": "note/v1", "payload": [1]}))
    run = published.start(published.suite(scenarios(1)))
    published.link(run, "c000000", published.answer({}, artifacts=[{"digest": key} for key in keys]))
    (each,), reported = observed(published)
    assert each.artifacts == (Artifact("log", {"log": "long"}), Artifact("note/v1", [1]))
    assert reported == sorted([("artifacts", linked), ("artifacts", escaping)])


def test_what_only_lenient_json_allows_is_read(published):
    nested = json.loads("[" * 300 + "]" * 300)
    cases = scenarios(3)
    cases[0] |= {"id": "a:\0/\ud800", "input": math.inf, "metadata": None}
    run = published.start(published.suite(cases), slice_names=None, unheard_of={"a": 1})
    link = {"run_id": run["id"], "scenario_id": cases[0]["id"], "extra": None}
    published.put("run_cases", link | published.answer({"correct": True}, output={"x": "\ud800", "y": None}))
    published.link(run, "c000001", published.answer({"correct": {"outcome": {"score": math.nan}}}, output=math.nan))
    published.link(run, "c000002", published.answer({}, output=nested))
    found, reported = observed(published)
    assert reported == []
    assert [each.output for each in found[:2]] == [{"x": "\ufffd", "y": None}, None]
    assert found[1].measurements["correct"].value is None
    assert isinstance(found[2].output, list)


@pytest.mark.parametrize("garbage", ["{not json", "[]", "null", '{"id": 7, "status": 7, "output": 1, "usage": 7}'])
@pytest.mark.parametrize(
    "table",
    ["runs", "run_cases", "executions", "judgments", "suites", "system_versions", "evaluator_versions"],
)
def test_one_unreadable_record_is_reported_and_hides_nothing_else(published, table, garbage):
    hit, _ = published.whole_run(5)
    (key,) = published.db.execute(f"SELECT key FROM {table} ORDER BY rowid").fetchone()
    published.db.execute(f"UPDATE {table} SET payload = ? WHERE key = ?", (garbage, key))
    spared, _ = published.whole_run(7)
    with open_project(published.paths) as store:
        assert problems(store) == [(table, key)]
        assert find_run(store, spared["id"]).stored_cases == 7
        if table != "runs":
            run = find_run(store, hit["id"])
            assert run.stored_cases == {"run_cases": 4, "suites": 0}.get(table, 5)
            assert [each.criterion for each in run.evaluators] == ["correct"]
            assert len(read_gates(store, run.run_id)) == 1


@pytest.mark.parametrize("table", ["runs", "run_cases", "executions", "judgments", "suites", "release_policies"])
@settings(max_examples=25)
@given(data=st.data())
def test_an_odd_value_in_any_record_never_hides_another_run(tmp_path_factory, table, data):
    with PublishedStore(tmp_path_factory.mktemp("odd")) as published:
        published.whole_run(2)
        (key,) = published.db.execute(f"SELECT key FROM {table} ORDER BY rowid").fetchone()
        published.put(table, data.draw(with_an_odd_value(published.get(table, key))), key)
        spared, _ = published.whole_run(3)
        with open_project(published.paths) as store:
            assert find_run(store, spared["id"]).stored_cases == 3
            assert contents(store)


def test_an_unreadable_case_keeps_its_place_and_a_rewritten_run_clears_its_problem(published):
    cases = scenarios(3)
    run = published.start(published.suite([cases[0], {"id": []}, cases[2]]))
    published.link(run, "c000002", published.answer({"correct": True}))
    (each,), reported = observed(published)
    assert (each.position, reported) == (2, [("suites", f"{run['suite_digest']}, case 2")])
    published.put("runs", "{", run["id"])
    assert ("runs", run["id"]) in observed(published)[1]
    published.put("runs", run, run["id"])
    assert observed(published)[1] == reported


def test_rows_of_hosted_workspaces_and_child_runs_are_not_listed(published):
    run, _ = published.whole_run(2)
    published.put("runs", "theirs alone", "ws:1:run")
    child = published.start(run["suite_digest"], parent_run_id=run["id"])
    with open_project(published.paths) as store:
        assert ([each.run_id for each in list_runs(store)], problems(store)) == ([run["id"]], [])
        assert find_run(store, child["id"]).suite.size == 2


def test_a_run_is_silent_since_its_last_sign_of_life_not_since_it_was_mirrored(published):
    def silent_since():
        with open_project(published.paths) as store:
            return list_runs(store)[0].silent_since

    run = published.start(published.suite(scenarios(2)), created_at="2020-01-01T00:00:00Z")
    assert silent_since() == datetime(2020, 1, 1, tzinfo=UTC)
    published.link(run, "c000000", published.answer({}, started_at="2020-01-01T01:00:00Z", latency_ms=2000))
    assert silent_since() == datetime(2020, 1, 1, 1, 0, 2, tzinfo=UTC)
    published.event(run, "2020-01-01T02:00:00Z")
    assert silent_since() == datetime(2020, 1, 1, 2, tzinfo=UTC)
    published.event(run, now())
    assert silent_since() is None


def test_a_label_finds_the_run_and_repeat_that_gave_its_answer(published):
    suite = published.suite(scenarios(1))
    older, newer = published.start(suite), published.start(suite)
    answers = [published.answer({"correct": True}) for _ in range(4)]
    published.link(older, "c000000", *answers[:2])
    published.link(newer, "c000000", *answers[2:])
    label = {"suite_digest": suite, "scenario_id": "c000000", "criterion": "correct", "passed": False}
    label |= {"labelled_by": "synthetic", "labelled_at": now(), "purpose": "measurement"}
    published.put("labels", label | {"execution_id": answers[1]["execution_id"]})
    published.put("labels", label)
    lost = published.put("labels", label | {"execution_id": new_key()})
    with open_project(published.paths) as store:
        bound, unbound = read_attached(store, Label)
        assert problems(store) == [("labels", lost)]
    assert (bound.run_id, bound.repeat, bound.purpose, unbound.purpose) == (older["id"], 1, "measurement", "review")


def test_attached_records_arrive_and_a_rewritten_one_replaces_the_first(published):
    run, _ = published.whole_run(5)
    difference = {"metric": "correct", "estimate": 0.1, "interval": {"lower": -0.1, "upper": 0.3}}
    rule = {"id": "floor", "metric": "correct", "kind": "non_inferiority", "margin": 0.2, "direction": "min"}
    gate = run["gate"] | {"policy_digest": published.put("release_policies", {"comparison_rules": [rule]})}
    gate["decisions"] = [{"rule_id": "floor", "metric": "correct", "state": "PASS"}]
    comparison = {"spec": {"candidate_run_id": run["id"], "baseline_run_id": "run_0"}}
    comparison["differences"] = [difference, difference | {"scope": "slice/a=b"}]
    key = published.put("comparisons", comparison | {"gate": gate})
    published.put("signoffs", {"run_id": run["id"], "gate_key": gate["gate_key"], "approvals": [{"by": "synthetic"}]})
    published.put("registry_entries", {"criterion": "correct", "status": "RETIRED"}, run["evaluator_version_ids"][0])
    report = {"parent_run_id": run["id"], "criterion": "correct", "intervention": {"kind": "gold_context"}}
    report |= {"counts": {"RANKED_OUT": 1}, "selected": 1, "cases": [{"scenario_id": "c1", "label": "RANKED_OUT"}]}
    published.put("diagnoses", report)
    with open_project(published.paths) as store:
        (found,) = read_attached(store, Comparison, run["id"])
        (decision,) = found.gate.decisions
        assert (decision.kind, decision.margin, decision.interval.lower) == ("non_inferiority", 0.2, -0.1)
        assert (len(found.differences), len(found.slice_differences)) == (1, 1)
        assert read_attached(store, Signoff, run["id"])[0].gate_id == read_gates(store, run["id"])[0].id
        assert read_attached(store, RegistryEntry)[0].id == list_runs(store)[0].evaluators[0].digest
        assert read_attached(store, Intervention, run["id"])[0].cases[0].case_id == "c1"
    published.put("comparisons", comparison, key)
    with open_project(published.paths) as store:
        assert [each.gate for each in read_attached(store, Comparison)] == [None]
