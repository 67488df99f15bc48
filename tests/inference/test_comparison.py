import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.stats import ttest_rel

from tests.support.intervals import counts, ends, sampled
from tests.support.runs import CRASH, EXCLUDED, build, make_values
from workbench.analysis.comparison import compare
from workbench.analysis.pairs import changes_of, count_changes, pair_common, pair_runs
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Family, Policy, Rule, State
from workbench.records.values import values_of

BETTER = Rule("better", "ok", "superiority")


def pairing(pairs, **options):
    """Each pair is (candidate, baseline)."""
    return pair_runs(*(make_values({"ok": list(side)}, **options) for side in zip(*pairs, strict=True)))


def test_a_pair_with_one_side_missing_keeps_the_other():
    pairs = [(True, False)] * 12 + [(False, True)] * 3 + [(True, True)] * 20
    paired = pairing([*pairs, (CRASH, True), (True, CRASH), (CRASH, CRASH), (True, EXCLUDED)])
    (difference,) = compare(paired).differences
    known = [1] * 12 + [-1] * 3 + [0] * 20
    assert (counts(difference), difference.estimate) == ((39, 38, 35, 3), pytest.approx(9 / 35))
    assert ends(difference) == pytest.approx(sampled([*known, -1, 0, -1], [*known, 0, 1, 1], -1, 1), abs=0.005)
    assert count_changes(*changes_of(paired, "ok")) == {
        "broke": 3,
        "fixed": 12,
        "both_fail": 0,
        "both_pass": 20,
        "unmeasured": 3,
        "excluded": 1,
        "newly_unmeasured": 1,
    }


@given(st.permutations(range(12)))
def test_cases_pair_by_id_whatever_their_order(order):
    cases, verdicts = [Case(f"c{index}", index) for index in range(12)], [index % 3 == 0 for index in range(12)]
    shuffled = make_values({"ok": [verdicts[at] for at in order]}, cases=[cases[at] for at in order])
    paired = pair_runs(shuffled, make_values({"ok": verdicts}, cases=cases[:]))
    changes = count_changes(*changes_of(paired, None))
    assert (changes["both_pass"], changes["both_fail"]) == (4, 8)


def test_for_an_event_a_case_breaks_by_becoming_true():
    paired = pairing([(True, False), (True, False), (False, True)])
    assert count_changes(*changes_of(paired, "ok", frozenset({"ok"})))["broke"] == 2


def test_common_cases_need_the_same_content_and_are_never_gated():
    now, before = [Case("a", 1), Case("b", 2), Case("c", 3)], [Case("c", 3), Case("b", 99), Case("d", 4)]
    sides = make_values({"ok": [True] * 3}, cases=now), make_values({"ok": [False, True, True]}, cases=before)
    comparison = compare(pair_common(*sides, now, before), Policy((BETTER,)))
    assert (comparison.common_cases, comparison.differences[0].estimate, comparison.gate) == (1, 1, None)


def test_a_changed_evaluator_decides_nothing():
    run, cases, observations = build({"ok": [True] * 50})
    newer = values_of(replace(run, evaluators=(replace(run.evaluators[0], digest="other"),)), cases, observations)
    comparison = compare(pair_runs(newer, make_values({"ok": [False] * 50})), Policy((BETTER,)))
    assert "differs between the runs" in comparison.differences[0].notes[0]
    assert (comparison.gate.exit_code, comparison.gate.decisions[0].reasons) == (4, ("evaluator_versions_differ",))


def test_a_metric_that_one_run_lacks_is_named_and_cannot_pass():
    paired = pair_runs(make_values({"ok": [True] * 9, "new": [True] * 9}), make_values({"ok": [True] * 9}))
    comparison = compare(paired, Policy((replace(BETTER, metric="new"),)))
    assert comparison.not_compared == {"new": "The baseline did not measure new."}
    assert comparison.gate.decisions[0].state == State.MANUAL_REVIEW


def test_a_cost_difference_needs_a_cap_or_leave_to_approximate():
    now, before = np.random.default_rng(1).uniform([[1], [2]], [[2], [3]], (2, 80)).tolist()
    capped = MetricSpec("capped", "mean", source="cost_usd", cap=4)
    paired = pair_runs(
        make_values({"ok": [True] * 80}, usage={"cost_usd": now}, specs=[capped]),
        make_values({"ok": [True] * 80}, usage={"cost_usd": before}),
    )
    rules = tuple(Rule(name, name, "superiority", "max") for name in ("cost_per_task", "capped"))
    assert [each.state for each in compare(paired, Policy(rules)).gate.decisions] == [State.MANUAL_REVIEW, State.PASS]
    allowed = compare(paired, Policy(rules, allow_approximate_methods=True)).gate.decisions[0]
    assert (allowed.state, allowed.approximate) == (State.PASS, True)
    assert ends(allowed) == pytest.approx(tuple(ttest_rel(now, before).confidence_interval()))


def test_clustered_pairs_count_once_per_cluster():
    pairs = [(True, False)] * 20 + [(True, True)] * 80
    grouped = [Case(f"c{index}", index, group_id=str(index // 10)) for index in range(100)]
    (difference,) = compare(pairing(pairs, cases=grouped)).differences
    assert ends(difference) == pytest.approx(sampled(*[[1] * 2 + [0] * 8] * 2, -1, 1), abs=0.01)


def test_an_incomplete_baseline_blocks():
    baseline = make_values({"ok": [False] * 30}, completeness="PARTIAL")
    assert compare(pair_runs(make_values({"ok": [True] * 30}), baseline), Policy((BETTER,))).gate.exit_code == 5


def test_holm_keeps_the_clearest_failure_and_withholds_the_marginal_ones():
    broken = {"a": 6, "b": 30, "c": 6, "d": 0}
    cases = [Case(f"{part}{index}", index, metadata={"part": part}) for part in broken for index in range(100)]
    pairs = [(index >= count, True) for count in broken.values() for index in range(100)]
    rules = tuple(Rule(part, "ok", "superiority", scope=f"slice/metadata.part={part}") for part in broken)
    paired = pairing(pairs, cases=cases)
    # With k broken and none fixed the one-sided p is 2^-k: 0.0156 for six, between 0.025 / 3 and 0.025.
    alone = compare(paired, Policy(rules)).gate.decisions
    a, b, c, _ = compare(paired, Policy(rules, families=(Family("parts", tuple(broken)),))).gate.decisions
    assert [each.state for each in alone[:3]] == [State.FAIL] * 3
    assert (b.state, b.confidence_level) == (State.FAIL, pytest.approx(1 - 0.05 / 4))
    assert (a.reasons, a.confidence_level) == (("interval_overlaps_zero",), pytest.approx(1 - 0.05 / 3))
    assert (c.state, c.reasons) == (State.INSUFFICIENT_EVIDENCE, ("family_correction_withheld",))


def test_a_slice_rule_needs_support_and_a_field_of_the_cases():
    cases = [Case(f"c{index}", index, metadata={"part": "ab"[index % 2]}) for index in range(40)]
    paired = pairing([(True, False)] * 40, cases=cases, slices=("metadata.part",))
    rule = replace(BETTER, scope="slice/metadata.part=a", min_support=30)
    comparison = compare(paired, Policy((rule,)), slices=True)
    assert comparison.gate.decisions[0].reasons == ("insufficient_support",)
    assert [each.n_total for each in comparison.slice_differences] == [20, 20]
    with pytest.raises(UsageError, match="not a field of the cases"):
        compare(paired, Policy((replace(rule, scope="slice/first_tool=find"),)))
