import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from tests.support.runs import CRASH, EXCLUDED, build, make_values
from tests.support.selections import CHEAPEST, POLICY, agent, in_memory, noisy_costs, worked_example
from workbench.analysis.selection.choice import select, select_again
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.gates import JudgeStanding
from workbench.records.jsontext import to_json
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy, Rule
from workbench.records.selection import Objective
from workbench.records.values import values_of

LAX = Policy((Rule("works", "ok", threshold=0.5),))
CAPPED = Objective("cost_per_task", "minimize", cap=100)

# Clopper-Pearson at 98.33%, in percent: success, then violations.
BOUNDS = {
    (1000, "agent_a"): [(91.961, 95.661, "PASS"), (0.122, 1.333, "INSUFFICIENT_EVIDENCE")],
    (1000, "agent_b"): [(88.608, 93.041, "INSUFFICIENT_EVIDENCE"), (0.001, 0.683, "PASS")],
    (1000, "agent_c"): [(94.263, 97.339, "PASS"), (1.093, 3.330, "FAIL")],
    (3000, "agent_a"): [(92.883, 94.993, "PASS"), (0.244, 0.902, "PASS")],
    (3000, "agent_b"): [(89.675, 92.210, "INSUFFICIENT_EVIDENCE"), (0.014, 0.343, "PASS")],
    (3000, "agent_c"): [(95.061, 96.809, "PASS"), (1.439, 2.699, "FAIL")],
}


def costing(costs, *, crashes=(), **options):
    verdicts = [CRASH if index in crashes else True for index in range(len(costs))]
    return make_values({"ok": verdicts}, usage={"cost_usd": costs}, **options)


def notes(selection):
    return {note.kind: note for note in selection.notes}


@pytest.mark.parametrize("size", [1000, 3000])
def test_the_worked_example_has_the_bounds_of_the_corrected_level(size):
    selection = select(in_memory(worked_example(size)), POLICY, CHEAPEST)
    assert selection.level == pytest.approx(1 - 0.05 / 3)
    for candidate in selection.candidates:
        found = [(each.interval.lower * 100, each.interval.upper * 100, each.state) for each in candidate.decisions]
        assert found == [pytest.approx(row, abs=5e-4) for row in BOUNDS[size, candidate.name]]


def test_when_none_qualifies_each_is_told_what_it_lacks():
    selection = select(in_memory(worked_example(1000)), POLICY, CHEAPEST)
    assert (selection.outcome, selection.selected, selection.exit_code) == ("none_qualifies", None, 3)
    a, b, c = selection.candidates
    assert "2,312 cases" in a.shortfalls[0].next_step
    assert "5,218 cases" in b.shortfalls[0].next_step
    assert (c.summary, c.shortfalls[0].next_step) == ('Not ranked: it fails "safety".', "")


def test_a_sole_qualifier_is_selected_and_the_cheaper_one_is_never_ranked():
    selection = select(in_memory(worked_example(3000)), POLICY, CHEAPEST)
    assert (selection.selected, selection.runner_up, selection.lead) == ("agent_a", None, None)
    assert (selection.outcome, selection.exit_code) == ("lead_not_established", 0)
    assert "only candidate" in selection.answer
    assert [each.rank for each in selection.candidates] == [1, None, None]
    assert notes(selection)["raw_numbers"].candidate == "agent_b"
    assert "as low as 89.6%" in notes(selection)["raw_numbers"].text


def test_a_pick_that_only_the_uncorrected_level_allows_is_named():
    assert (
        stats.binomtest(920, 1000).proportion_ci(0.95).low > 0.9 > stats.binomtest(920, 1000).proportion_ci(0.975).low
    )
    selection = select(in_memory({"a": agent(1000, 920, 0, 1.0), "b": agent(1000, 970, 0, 2.0)}), POLICY, CHEAPEST)
    assert (selection.selected, notes(selection)["uncorrected"].candidate) == ("b", "a")


def test_a_lead_in_a_rate_is_the_paired_interval_at_the_corrected_level():
    runs = in_memory({"a": agent(1000, 950, 0, 1.0), "b": agent(1000, 980, 0, 1.0)})
    selection = select(runs, POLICY, Objective("success", "maximize"))
    assert (selection.outcome, selection.selected, selection.runner_up) == ("lead_established", "b", "a")
    draws = np.random.default_rng(0).dirichlet([30, 970, 1], 400_000) @ [1, 0, -1]
    assert selection.lead.decision.interval.lower == pytest.approx(np.quantile(draws, 0.0125), abs=1e-4)


def test_a_capped_lead_counts_the_capped_cases_and_is_positive_for_the_cheaper():
    cheap = [*noisy_costs(399, 12, 1), 5000.0]
    selection = select({"cheap": costing(cheap), "dear": costing(noisy_costs(400, 18, 2))}, LAX, CAPPED)
    assert (selection.outcome, selection.selected) == ("lead_established", "cheap")
    expected = np.mean(noisy_costs(400, 18, 2)) - np.minimum(cheap, 100).mean()
    assert selection.lead.decision.estimate == pytest.approx(expected)
    assert "1 case of cheap" in notes(selection)["capped"].text


def test_an_uncapped_cost_is_ranked_but_establishes_no_lead():
    cheap, dear = noisy_costs(400, 12, 1), noisy_costs(400, 18, 2)
    selection = select({"cheap": costing(cheap), "dear": costing(dear)}, LAX, CHEAPEST)
    lead = selection.lead
    assert (selection.outcome, selection.selected, selection.exit_code) == ("lead_not_established", "cheap", 0)
    assert (lead.decision.state, lead.decision.reasons) == ("MANUAL_REVIEW", ("unsupported_method",))
    median = stats.quantile_test(np.subtract(dear, cheap)).confidence_interval(0.975)
    assert (lead.typical.interval.lower, lead.typical.interval.upper) == pytest.approx((median.low, median.high))
    assert "cheap is cheaper on a typical case" in " ".join(lead.sentences)
    assert "`cap: 100`" in lead.sentences[-1]


def test_a_t_interval_decides_only_where_allowed_and_says_so():
    cheap, dear = noisy_costs(400, 12, 1), noisy_costs(400, 18, 2)
    policy = replace(LAX, allow_approximate_methods=True)
    selection = select({"cheap": costing(cheap), "dear": costing(dear)}, policy, CHEAPEST)
    assert selection.outcome == "lead_established"
    assert "approximate" in selection.answer
    expected = stats.ttest_rel(dear, cheap).confidence_interval(0.975).low
    assert selection.lead.decision.interval.lower == pytest.approx(expected)


@pytest.mark.parametrize("outlier_in", ["cheap", "dear"])
def test_a_value_outside_the_range_voids_the_lead(outlier_in):
    costs = {"cheap": [1.0] * 400, "dear": [8.0] * 400}
    costs[outlier_in][0] = 11.0
    runs = {name: costing(each) for name, each in costs.items()}
    selection = select(runs, LAX, Objective("cost_per_task", "minimize", range=(0, 10)))
    assert selection.outcome == "lead_not_established"
    assert "beyond the range" in selection.lead.sentences[-1]


@pytest.mark.parametrize(("objective", "worst_case"), [(CHEAPEST, None), (CAPPED, 10.9)])
def test_crashing_on_the_expensive_cases_does_not_look_cheap(objective, worst_case):
    costs = [50.0] * 10 + [1.0] * 90
    crasher = costing([0.01] * 10 + costs[10:], crashes=range(10))
    selection = select({"crasher": crasher, "honest": costing(costs)}, LAX, objective)
    score = selection.candidate("crasher").score
    assert (selection.selected, score.observed, score.worst_case, score.n_missing) == ("honest", 1, worst_case, 10)
    assert "leaves out 10 missing cases" in notes(selection)["raw_numbers"].text
    assert ("cap:" in notes(selection)["missing"].text) == (worst_case is None)


def test_unbounded_candidates_rank_by_fewer_missing_then_by_the_cases_all_of_them_observed():
    runs = {
        "many": costing([0.1] * 100, crashes={0, 1, 2}),
        "dearer": costing([0.0, 0.0] + [2.01] * 98, crashes={0}),
        "cheaper": costing([90.0] + [2.0] * 99, crashes={1}),
        "whole": costing([70.0] * 100),
    }
    ranks = {each.name: each.rank for each in select(runs, LAX, CHEAPEST).candidates}
    assert ranks == {"whole": 1, "cheaper": 2, "dearer": 3, "many": 4}


def test_the_ranking_uses_only_cases_that_apply_to_every_qualifier():
    def scoring(scores):
        return make_values({"ok": [True] * 40, "grade": scores}, ranges={"grade": (0, 1)})

    runs = {"skips": scoring([EXCLUDED] * 20 + [0.8] * 20), "tries": scoring([0.1] * 20 + [0.9] * 20)}
    selection = select(runs, LAX, Objective("grade", "maximize"))
    assert (selection.selected, selection.candidate("tries").score.worst_case) == ("tries", 0.9)
    assert "leaving out 20" in notes(selection)["left_out"].text


def test_a_tie_goes_to_the_first_name_whatever_the_order_of_the_sum():
    costs = noisy_costs(300, 3, 5)
    selection = select({"zed": costing(costs), "amy": costing(sorted(costs))}, LAX, CAPPED)
    assert (selection.selected, selection.lead.tie, selection.outcome) == ("amy", True, "lead_not_established")
    assert "ties with zed" in selection.answer


@pytest.mark.parametrize(("shift", "outcome"), [(0.2, "lead_not_established"), (8, "lead_established")])
def test_a_quantile_leads_only_when_the_two_intervals_are_apart(shift, outcome):
    costs = noisy_costs(400, 12, 1)
    specs = (MetricSpec("p90", "quantile", source="cost_usd", quantile=0.9),)
    runs = {"a": costing(costs, specs=specs), "b": costing([each + shift for each in costs], specs=specs)}
    selection = select(runs, LAX, Objective("p90", "minimize"))
    own = stats.quantile_test(costs, p=0.9).confidence_interval(0.975)
    assert (selection.selected, selection.outcome, selection.lead.basis) == ("a", outcome, "own_intervals")
    assert selection.lead.decision.interval.lower == pytest.approx(own.low + shift - own.high)


def test_cost_per_accepted_task_needs_a_ceiling_to_lead():
    def spending(cost, accepted):
        specs = (MetricSpec("per_success", "cost_per_accepted", ("ok",)),)
        return make_values({"ok": [n < accepted for n in range(1000)]}, usage={"cost_usd": [cost] * 1000}, specs=specs)

    runs = {"wasteful": spending(1.0, 600), "sure": spending(1.1, 990)}
    open_ended = select(runs, LAX, Objective("per_success", "minimize"))
    assert (open_ended.selected, open_ended.outcome) == ("sure", "lead_not_established")
    assert open_ended.candidate("wasteful").score.worst_case == pytest.approx(1 / 0.6)
    assert select(runs, LAX, Objective("per_success", "minimize", cap=2)).outcome == "lead_established"


def test_clusters_weaken_a_lead_that_rests_on_one_of_them():
    def run(failures, grouped):
        cases = [Case(f"c{n}", n, group_id=f"g{n // 20}" if grouped else None) for n in range(1000)]
        return make_values({"ok": [n >= failures for n in range(1000)]}, cases=cases)

    best = Objective("ok", "maximize")
    assert select({"a": run(0, False), "b": run(20, False)}, LAX, best).outcome == "lead_established"
    assert select({"a": run(0, True), "b": run(20, True)}, LAX, best).outcome == "lead_not_established"


def test_cases_pair_by_id_not_by_position():
    costs = noisy_costs(200, 20, 3)
    cases = [Case(f"c{n}", n) for n in range(200)]
    shifted = costing([each + 1 for each in costs][::-1], cases=cases[::-1])
    typical = select({"a": costing(costs, cases=cases), "b": shifted}, LAX, CHEAPEST).lead.typical
    assert (typical.interval.lower, typical.interval.upper) == pytest.approx((1, 1))


def test_an_unvalidated_judge_neither_qualifies_a_candidate_nor_establishes_a_lead():
    def judged(good):
        run, cases, observations = build({"ok": [True] * 200, "helpful": [n < good for n in range(200)]})
        return values_of(
            replace(run, evaluators=(run.evaluators[0], replace(run.evaluators[1], judge=True))), cases, observations
        )

    runs, best = {"a": judged(200), "b": judged(150)}, Objective("helpful", "maximize")
    assert select(runs, LAX, best).lead.decision.reasons == ("evaluator_not_validated",)
    strict = Policy((Rule("helps", "helpful", threshold=0.5),))
    assert select(runs, strict, best).outcome == "none_qualifies"
    validated = select(runs, strict, best, dict.fromkeys(runs, (JudgeStanding("helpful"),)))
    assert validated.outcome == "lead_established"
    assert select_again(validated, {each.run.run_id: each for each in runs.values()}) == validated


def test_an_objective_s_cap_does_not_let_a_rule_on_the_same_metric_pass():
    policy = Policy((Rule("budget", "cost_per_task", direction="max", threshold=50),))
    selection = select({"a": costing([1.0] * 200), "b": costing([2.0] * 200)}, policy, CAPPED)
    assert selection.outcome == "none_qualifies"
    assert "budget" in notes(selection)["rule_on_objective"].text


def test_block_on_plays_no_part():
    lenient = replace(POLICY, block_on=(), block_on_partial_run=False)
    assert select(in_memory(worked_example(1000)), lenient, CHEAPEST).outcome == "none_qualifies"


@pytest.mark.parametrize("status", ["CANCELLED", "RUN_ERROR", "INTERRUPTED", "RUNNING"])
def test_an_unfinished_candidate_counts_toward_the_level_but_is_not_a_failure(status):
    unfinished = costing([0.1] * 100, status=status, completeness="PARTIAL", reason="secret path")
    selection = select({"done": costing([1.0] * 100), "cut": unfinished}, LAX, CHEAPEST)
    cut = selection.candidate("cut")
    assert (selection.selected, selection.level, selection.exit_code) == ("done", 0.975, 0)
    assert (cut.status, cut.evaluated, cut.qualifies, cut.decisions) == (status, False, False, ())
    assert "made without cut" in selection.answer
    assert "secret" not in to_json(selection)
    assert select({"cut": unfinished}, LAX, CHEAPEST).exit_code == 5


def test_the_digest_ignores_declared_order_other_digests_and_last_bits_but_not_results():
    runs = {"a": costing(noisy_costs(300, 12, 1)), "b": costing(noisy_costs(300, 13, 2))}

    def elsewhere(values, factor):
        evaluators = tuple(replace(each, digest="keyed") for each in values.run.evaluators)
        run = replace(values.run, suite=replace(values.run.suite, digest="keyed", name="x"), evaluators=evaluators)
        return dataclasses.replace(
            values, run=run, series=values.series | {"cost_usd": values.series["cost_usd"] * factor}
        )

    def digest_with(factor):
        return select({name: elsewhere(runs[name], factor) for name in ("b", "a")}, LAX, CAPPED).digest

    assert select(runs, LAX, CAPPED).digest == digest_with(1 + 4e-16) != digest_with(1.001)


def test_the_record_holds_nothing_of_any_case():
    cases = [Case(f"CANARY{n}", "CANARY", "CANARY", {"CANARY": "CANARY"}, f"CANARY{n // 2}") for n in range(60)]
    runs = {name: costing([1.0] * 60, cases=cases, outputs=["CANARY"] * 60, name="CANARY") for name in "ab"}
    described = Policy((replace(LAX.rules[0], description="CANARY"),))
    assert "CANARY" not in to_json(select(runs, described, CAPPED))


def _other(**changes):
    values = costing([2.0] * 50)
    return dataclasses.replace(values, run=replace(values.run, **changes))


@pytest.mark.parametrize(
    ("second", "policy", "objective", "message"),
    [
        (_other(), Policy((*LAX.rules, Rule("gain", "ok", "superiority"))), CHEAPEST, "comparison rules"),
        (_other(), replace(LAX, early_stopping=True), CHEAPEST, "early_stopping"),
        (_other(), Policy(), CHEAPEST, "no rules"),
        (_other(status="DECIDED_EARLY"), LAX, CHEAPEST, "stopped early"),
        (_other(run_id="run_first"), LAX, CHEAPEST, "same run"),
        (_other(), LAX, Objective("cost_per_tsk", "minimize"), 'Did you mean "cost_per_task"'),
        (_other(), LAX, Objective("mean_latency", "minimize"), "nothing to rank on"),
        (_other(), Policy((Rule("r", "okay", threshold=0.5),)), CHEAPEST, "no candidate has"),
        (costing([2.0] * 49), LAX, CHEAPEST, "different cases"),
        (_other(specs=(MetricSpec("ok", "every_replicate", ("ok",)),)), LAX, CHEAPEST, "define it differently"),
        (_other(specs=()), LAX, CHEAPEST, "only the first has it"),
        (_other(repeats=2), LAX, CHEAPEST, "1 repeat of each case and the other 2"),
        (_other(evaluators=(replace(_other().run.evaluators[0], digest="v2"),)), LAX, CHEAPEST, "evaluator of"),
        (_other(), LAX, Objective("ok", "maximize", cap=1), "takes no cap"),
        (_other(), LAX, Objective("cost_per_task", "minimize", cap=0), "above 0"),
        (_other(), LAX, Objective("cost_per_task", "minimize", range=(5, 1)), "LOW below HIGH"),
        (_other(), LAX, Objective("cost_per_task", "minimize", 5, (0, 5)), "both a cap and a range"),
    ],
)
def test_a_meaningless_selection_is_refused(second, policy, objective, message):
    with pytest.raises(UsageError, match=message):
        select({"a": costing([1.0] * 50, run_id="run_first"), "b": second}, policy, objective)


def test_a_range_that_one_candidate_breaks_does_not_bound_what_another_missed():
    dear = range(0, 200, 10)
    honest = costing([50 if index in dear else 1 for index in range(200)])
    crashing = costing([0.9] * 200, crashes=dear)
    objective = Objective("cost_per_task", "minimize", range=(0, 10))
    selection = select({"honest": honest, "crashing": crashing}, LAX, objective)
    assert (selection.selected, selection.candidate("crashing").score.worst_case) == ("honest", None)
    assert "beyond the declared limit" in notes(selection)["missing"].text
