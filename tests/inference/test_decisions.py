from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support.runs import CRASH, UNJUDGED, build, make_values
from workbench.analysis.decisions import decide
from workbench.analysis.rules import verdict
from workbench.analysis.sentences import REASONS
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.gates import JudgeStanding
from workbench.records.metrics import Interval, Metric, MetricSpec
from workbench.records.policy import Policy, Rule, State
from workbench.records.values import values_of

PASS, FAIL, INSUFFICIENT, REVIEW = State
NINE_IN_TEN = {"ok": [True] * 90 + [False] * 10}  # 82.4% to 95.1%


def floor(threshold, **options):
    return Rule(f"min-{threshold}", "ok", threshold=threshold, **options)


def ceiling(metric, threshold):
    return Rule("max", metric, direction="max", threshold=threshold)


def only(values, rule, judges=(), **settings):
    return decide(values, Policy((rule,), **settings), judges).decisions[0]


def with_evaluator(criteria, **changes):
    run, cases, observations = build(criteria)
    return values_of(replace(run, evaluators=(replace(run.evaluators[0], **changes),)), cases, observations)


@pytest.mark.parametrize(
    ("kind", "direction", "interval", "state", "reason"),
    [
        ("interval_threshold", "min", (1, 2), PASS, "lower_bound_meets_minimum"),
        ("interval_threshold", "min", (0, 1), INSUFFICIENT, "interval_overlaps_threshold"),
        ("interval_threshold", "min", (None, 0.9), FAIL, "upper_bound_below_minimum"),
        ("interval_threshold", "max", (0, 1), PASS, "upper_bound_meets_maximum"),
        ("interval_threshold", "max", (1, 2), INSUFFICIENT, "interval_overlaps_threshold"),
        ("interval_threshold", "max", (1.1, None), FAIL, "lower_bound_above_maximum"),
        ("interval_threshold", "max", (0, None), INSUFFICIENT, "interval_unbounded"),
        ("interval_threshold", "max", (None, None), INSUFFICIENT, "interval_unavailable"),
        ("superiority", "min", (0.1, 1), PASS, "difference_above_zero"),
        ("superiority", "min", (0, 1), INSUFFICIENT, "interval_overlaps_zero"),
        ("superiority", "min", (-1, 0), FAIL, "difference_below_zero"),
        ("superiority", "max", (-1, -0.1), PASS, "difference_above_zero"),
        ("superiority", "max", (0, 1), FAIL, "difference_below_zero"),
        ("non_inferiority", "min", (-1, 0), PASS, "lower_bound_above_margin"),
        ("non_inferiority", "min", (-2, -1), INSUFFICIENT, "interval_overlaps_margin"),
        ("non_inferiority", "min", (-2, -1.1), FAIL, "upper_bound_below_margin"),
        ("non_inferiority", "max", (-5, 1), PASS, "lower_bound_above_margin"),
        ("non_inferiority", "max", (1.1, 2), FAIL, "upper_bound_below_margin"),
        ("equivalence", "min", (-0.9, 0.9), PASS, "interval_within_margins"),
        ("equivalence", "min", (-1, 0.9), INSUFFICIENT, "interval_overlaps_margins"),
        ("equivalence", "min", (0, None), INSUFFICIENT, "interval_overlaps_margins"),
        ("equivalence", "min", (1, 2), FAIL, "interval_outside_margins"),
    ],
)
def test_each_rule_at_its_boundary(kind, direction, interval, state, reason):
    rule = Rule("r", "m", kind, direction, threshold=1, margin=1)
    metric = Metric(metric="m", interval=Interval(*interval), n_eligible=9, n_observed=9)
    assert verdict(rule, metric, Policy()) == (state, (reason,))
    assert reason in REASONS


@pytest.mark.parametrize(("limit", "state"), [(1, FAIL), (2, INSUFFICIENT), (3, PASS)])
def test_a_count_rule_allows_for_missing_cases(limit, state):
    values = make_values({"ok": [True] * 5 + [False] * 2 + [CRASH]})
    assert only(values, Rule("few", "ok", "observed_count", max_failures=limit)).state == state


@pytest.mark.parametrize(
    ("rules", "settings", "header", "expected"),
    [
        ([floor(0.8)], {}, {}, ("ALLOW", 0)),
        ([floor(0.8), floor(0.9)], {}, {}, ("BLOCK", 3)),
        ([floor(0.9), floor(0.5, requires_manual_review=True)], {}, {}, ("BLOCK", 4)),
        ([floor(0.5, requires_manual_review=True)], {}, {"completeness": "PARTIAL"}, ("BLOCK", 5)),
        ([floor(0.8)], {}, {"status": "RUNNING"}, ("BLOCK", 5)),
        ([floor(0.99)], {}, {"completeness": "PARTIAL"}, ("BLOCK", 1)),
        ([floor(0.8)], {"block_on_partial_run": False}, {"completeness": "PARTIAL"}, ("ALLOW", 0)),
        ([floor(0.9)], {"block_on": (FAIL,), "warn_on": (INSUFFICIENT,)}, {}, ("WARN", 0)),
        ([floor(0.9), floor(0.99)], {"block_on": (INSUFFICIENT,)}, {}, ("BLOCK", 3)),
    ],
)
def test_the_strongest_blocking_cause_sets_the_exit_code(rules, settings, header, expected):
    gate = decide(make_values(NINE_IN_TEN, **header), Policy(tuple(rules), **settings))
    assert (gate.release_action, gate.exit_code) == expected


@pytest.mark.parametrize(
    ("verdicts", "reason"), [([UNJUDGED] * 9, "no_observations"), ([True] * 8 + [CRASH], "missingness_exceeds_policy")]
)
def test_missing_evidence_blocks_under_any_policy(verdicts, reason):
    gate = decide(make_values({"ok": verdicts}), Policy((floor(0.1, max_missing_fraction=0.1),), block_on=()))
    assert (gate.exit_code, gate.reasons, gate.decisions[0].reasons[0]) == (3, ("missing_evidence",), reason)


def test_crashes_cannot_lower_a_rate_under_a_ceiling_even_if_a_floor_holds_it_too():
    values = with_evaluator({"ok": [False] * 50 + [CRASH] * 50}, errors_fail=True)
    assert [each.state for each in decide(values, Policy((ceiling("ok", 0.1), floor(0.1)))).decisions] == [FAIL, FAIL]


def test_a_judge_gates_only_with_a_standing_that_has_no_holds():
    values = with_evaluator(NINE_IN_TEN, judge=True, type="python")
    unknown = only(values, floor(0.8))
    assert (unknown.state, unknown.reasons, unknown.plan) == (INSUFFICIENT, ("evaluator_not_validated",), None)
    assert "`deterministic: true`" in unknown.remedy
    assert only(values, floor(0.8), [JudgeStanding("ok")]).state == PASS
    assert only(values, floor(0.8), require_validated_evaluators=False).state == PASS
    retired = only(values, floor(0.8), [JudgeStanding("ok", ("evaluator_retired",), "Pick another.")])
    assert (retired.state, retired.remedy) == (REVIEW, "Pick another.")


def test_a_cost_with_no_cap_can_fail_but_never_pass():
    values = make_values(NINE_IN_TEN, usage={"cost_usd": [2.0] * 100})
    assert only(values, ceiling("cost_per_task", 1)).state == FAIL
    generous = only(values, ceiling("cost_per_task", 1000))
    assert (generous.state, generous.plan.even_odds) == (INSUFFICIENT, None)
    assert "{id: cost_per_task, type: mean, source: cost_usd, cap: LIMIT}" in generous.remedy


def test_where_no_method_is_valid_the_remedy_says_what_would_be():
    latency = {"latency_ms": [5.0] * 100}
    grouped = [Case(f"c{index}", index, group_id=str(index // 2)) for index in range(100)]
    plain = make_values(NINE_IN_TEN)
    ordered = replace(plain.run.suite, time_ordered=True)
    for values, rule, remedy in (
        (make_values(NINE_IN_TEN, suite=ordered), floor(0.1), "group_id"),
        (make_values({"ok": [0.5, 0.7]}), floor(0.1), "score_range"),
        (make_values(NINE_IN_TEN, cases=grouped, usage=latency), ceiling("median_latency", 9), "mean with a `cap`"),
        (make_values({"ok": [(True, True)] * 100}, usage=latency), ceiling("median_latency", 9), "replicates: 1"),
    ):
        decision = only(values, rule)
        assert (decision.state, decision.plan) == (REVIEW, None)
        assert remedy in decision.remedy


def test_an_undecided_rule_says_how_many_cases_would_settle_it():
    values = make_values({"ok": [True] * 94 + [False] * 6})
    plan = only(values, floor(0.9)).plan
    assert (plan.even_odds, plan.toward) == (243, PASS)  # As the published engine plans it.
    assert plan.likely > plan.even_odds
    assert only(values, floor(0.96)).plan.toward == FAIL
    assert "no number of cases" in only(values, floor(0.94)).plan.obstacle


def test_the_planned_number_of_cases_settles_a_cost_per_accepted_rule():
    def decided(cases):
        spec = MetricSpec("each", "cost_per_accepted", ("ok",), cap=5)
        verdicts = [True, True, True, False] * (cases // 4)
        return only(
            make_values({"ok": verdicts}, usage={"cost_usd": [3.0] * cases}, specs=[spec]), ceiling("each", 4.5)
        )

    needed = decided(40).plan.even_odds
    assert (decided(needed - 40).state, decided(needed).state) == (INSUFFICIENT, PASS)


def test_a_gate_depends_on_its_inputs_alone():
    values, policy = make_values(NINE_IN_TEN), Policy((floor(0.82),))
    assert decide(values, policy) == decide(values, policy)
    stricter = decide(values, policy, level=0.99)
    assert stricter.id != decide(values, policy).id
    assert (decide(values, policy).decisions[0].state, stricter.decisions[0].state) == (PASS, INSUFFICIENT)


def test_a_rule_on_no_metric_is_a_usage_error():
    with pytest.raises(UsageError, match='Did you mean "ok"'):
        only(make_values(NINE_IN_TEN), Rule("r", "okk", threshold=0.5))


def test_the_manual_explains_every_reason_code_that_a_gate_of_ours_can_give():
    root = Path(__file__).resolve().parents[2]
    source = "".join(
        (root / "workbench" / "analysis" / f"{name}.py").read_text("utf-8")
        for name in ("rules", "metrics", "comparison")
    )
    manual = (root / "docs" / "gating.md").read_text("utf-8")
    given = [code for code in REASONS if f'"{code}"' in source]
    assert len(given) > 25
    assert [code for code in given if f"`{code}`" not in manual] == []
