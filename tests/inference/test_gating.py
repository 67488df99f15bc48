import json

import pytest
from msgspec.structs import replace

from tests.support.commands import oloproof, oloproof_json
from tests.support.runs import store_run
from workbench.actions.gating import conclude_run, gate_run, what_if
from workbench.cli import markdown
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.gates import Comparison
from workbench.records.policy import Policy, Rule, State
from workbench.store.attached import read_attached
from workbench.store.gates import read_gates
from workbench.store.runs import find_run, read_slice_metrics

POLICY = Policy((Rule("floor", "ok", threshold=0.8), Rule("few", "ok", "observed_count", max_failures=10)))
CASES = [Case(f"c{index}", index, metadata={"half": index // 50}) for index in range(100)]


def stored(store, passes=90, **options):
    verdicts = [True] * passes + [False] * (100 - passes)
    return store_run(store, {"ok": verdicts}, cases=CASES, usage={"cost_usd": [1.0] * 100}, **options)


def write_policy(store, *rules):
    (store.paths.root / "release.yaml").write_text("rules:\n" + "".join(f"  - {each}\n" for each in rules), "utf-8")


def test_concluding_stores_metrics_slices_and_the_gate(store):
    run, gate = conclude_run(store, stored(store, slices=("metadata.half",)), POLICY)
    kept = find_run(store, run.run_id)
    assert [(each.metric, each.estimate) for each in kept.metrics] == [("ok", 0.9), ("cost_per_task", 1)]
    assert [each.id for each in kept.specs] == ["ok", "cost_per_task"]
    assert [each.estimate for each in read_slice_metrics(store, run)] == [1, 0.8]
    assert read_gates(store, run.run_id) == [gate]
    assert conclude_run(store, kept, None)[0].specs == kept.specs


def test_a_run_in_progress_is_decided_as_partial_and_not_kept(store):
    run = stored(store, status="RUNNING", completeness="PARTIAL")
    assert gate_run(store, run, POLICY).exit_code == 5
    assert read_gates(store, run.run_id) == []


@pytest.mark.parametrize("policy_kept", [True, False])
def test_what_if_stores_nothing(store, policy_kept):
    run, gate = conclude_run(store, stored(store), POLICY)
    shown = gate if policy_kept else replace(gate, policy=None)
    assert [each.state for each in what_if(store, run, shown, {"floor": 0.96, "few": 9}).decisions] == [State.FAIL] * 2
    assert what_if(store, run, shown, {}, 0.999).decisions[0].state == State.INSUFFICIENT_EVIDENCE
    assert read_gates(store, run.run_id) == [gate]


@pytest.mark.parametrize(("moved", "level"), [({"floor": 95}, None), ({"few": 1.5}, None), ({"x": 1}, None), ({}, 95)])
def test_what_if_refuses_nonsense(store, moved, level):
    run, gate = conclude_run(store, stored(store), POLICY)
    with pytest.raises(UsageError):
        what_if(store, run, gate, moved, level)


def test_gate_and_plan_from_the_command_line(store):
    run, root = stored(store), store.paths.root
    assert "no policy" in oloproof_json("gate", "latest", cwd=root, exit_code=2)["message"]
    write_policy(store, "{id: floor, metric: ok, min: 95}")
    assert 'release.yaml:2: rule "floor"' in oloproof_json("gate", "latest", cwd=root, exit_code=2)["message"]
    write_policy(store, "{id: floor, metric: ok, min: 0.85}")
    (planned,) = oloproof_json("plan", cwd=root)["decisions"]
    assert read_gates(store, run.run_id) == []
    assert f"{planned['plan']['even_odds']:,}" in oloproof("plan", cwd=root).stdout
    gate = oloproof_json("gate", "latest", cwd=root, exit_code=3)
    assert (gate["release_action"], gate["decisions"][0]["state"]) == ("BLOCK", "INSUFFICIENT_EVIDENCE")
    assert [each.id for each in read_gates(store, run.run_id)] == [gate["id"]]


def test_a_summary_keeps_a_users_text_as_text(store):
    stored(store, name="a|b\n# c")
    write_policy(store, json.dumps({"id": "<img> @team [x](y) `z` | #1", "metric": "ok", "min": 0.99}))
    done = oloproof("gate", "latest", "--summary", "markdown", cwd=store.paths.root)
    assert done.returncode == 1
    assert r"| ✕ Fail | \<img\> @&#8203;team \[x\](y) \`z\` \| \#1 | `ok` ≥ 99% | 90.0% |" in done.stdout
    assert r"a\|b \# c" in done.stdout


def test_markdown_escapes_only_what_could_be_markup():
    assert markdown.plain("cost_per_task: _x_ http://a www.b") == r"cost_per_task: \_x\_ http\://a www\.b"


def test_compare_from_the_command_line(store):
    baseline, candidate, root = stored(store), stored(store, 60), store.paths.root
    ungated = oloproof_json("compare", "latest", "latest~1", cwd=root)
    assert (ungated["gate"], ungated["differences"][0]["estimate"]) == (None, -0.3)
    assert ungated["answer"] == "The candidate is worse on ok. 30 cases broke and none was fixed."
    write_policy(store, "{id: holds, metric: ok, kind: non_inferiority, margin: 0.05}")
    for extra, shown in (((), "✕ Fail"), (("--summary", "markdown"), "| ok | 30 | 0 | 10 | 60 | 0 |")):
        done = oloproof("compare", "latest", "latest~1", *extra, cwd=root)
        assert done.returncode == 1
        assert shown in done.stdout
    kept = read_attached(store, Comparison, candidate.run_id)
    assert [(each.baseline_run_id, bool(each.gate)) for each in kept] == [
        (baseline.run_id, False),
        (baseline.run_id, True),
    ]


def test_different_suites_are_compared_only_on_request(store):
    stored(store)
    store_run(store, {"ok": [True] * 20}, cases=CASES[:20])
    arguments = ("compare", "latest", "latest~1")
    assert "--common-cases" in oloproof_json(*arguments, cwd=store.paths.root, exit_code=2)["message"]
    explored = oloproof_json(*arguments, "--common-cases", cwd=store.paths.root)
    assert (explored["common_cases"], explored["warnings"][0][:11]) == (20, "Exploratory")


def test_a_score_is_called_better_only_once_a_rule_gives_its_direction(store):
    for loss in (0.9, 0.1):
        store_run(store, {"loss": [loss] * 40}, ranges={"loss": (0, 1)})
    arguments = ("compare", "latest", "latest~1")
    assert oloproof_json(*arguments, cwd=store.paths.root)["answer"] == "The candidate is lower on loss."
    write_policy(store, "{id: less, metric: loss, kind: superiority, direction: max}")
    ruled = oloproof_json(*arguments, cwd=store.paths.root)
    assert ruled["answer"] == "The comparison does not block the release: its one rule passes."
    assert (ruled["findings"], ruled["changes"][0]["counts"]["fixed"]) == ("The candidate is better on loss.", 40)
