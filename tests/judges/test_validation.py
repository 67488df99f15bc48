"""The bars, against scipy.stats, and under people who stop as soon as they clear."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from tests.support.labels import label, pairs_of
from workbench.analysis.judges import validate
from workbench.records.policy import Policy, State
from workbench.records.validations import Confusion, Pair
from workbench.stats.chance import log_evidence_against_chance


def table(both_pass, both_fail, judge_only=0, human_only=0):
    people = [1] * both_pass + [0] * both_fail + [0] * judge_only + [1] * human_only
    return pairs_of(people, [1] * both_pass + [0] * both_fail + [1] * judge_only + [0] * human_only)


def bounds(bar):
    return bar.interval.lower, bar.interval.upper


def exact(successes, cases):
    return pytest.approx(tuple(stats.binomtest(successes, cases).proportion_ci()), abs=1e-7)


def test_the_rates_are_exact_binomial_intervals():
    found = validate(table(60, 30, 6, 4), Policy())
    agreement, bias, catches, recognises = found.bars
    assert (bounds(agreement), bounds(catches), bounds(recognises)) == (exact(90, 100), exact(30, 36), exact(60, 64))
    assert (found.state, found.confusion, bias.estimate) == (State.PASS, Confusion(60, 30, 6, 4), 0.02)


def test_the_bias_interval_is_the_dirichlet_one():
    draws = np.random.default_rng(1).dirichlet([4, 90, 6, 1], 200_000)
    lower, upper = np.quantile(draws @ [-1, 0, 1, -1], 0.025), np.quantile(draws @ [-1, 0, 1, 1], 0.975)
    assert bounds(validate(table(60, 30, 6, 4), Policy()).bars[1]) == pytest.approx((lower, upper), abs=2e-3)


def test_an_unjudged_answer_counts_against_each_bound():
    agreement = validate(pairs_of([1, 0] * 10, [1, 0] * 8 + [None] * 4), Policy()).bars[0]
    assert bounds(agreement) == pytest.approx((stats.beta.ppf(0.025, 16, 5), 1))
    assert (agreement.estimate, agreement.n_missing) == (1, 4)


def test_many_labellers_on_few_cases_are_still_few_cases():
    pairs = [Pair(label(case, case < 3, by=f"rater {rater}"), case < 3) for case in range(6) for rater in range(20)]
    found = validate(pairs, Policy())
    assert (found.state, bounds(found.bars[0])) == (State.INSUFFICIENT_EVIDENCE, exact(6, 6))


def test_an_always_pass_judge_fails_although_it_agrees_nine_times_in_ten():
    found = validate(table(90, 0, 10), Policy())
    assert [bar.state for bar in found.bars] == [State.PASS, State.PASS, State.FAIL, State.PASS]
    assert found.state == State.FAIL
    assert validate(table(90, 0, 10), Policy(minimum_evaluator_agreement=0.6)).state == State.FAIL


def test_without_the_floor_only_the_bars_that_are_set_apply_and_a_label_is_still_needed():
    assert validate(table(90, 0, 10), Policy(judge_floor=False)).state == State.PASS
    assert validate(table(90, 0, 10), Policy(judge_floor=False, minimum_evaluator_agreement=0.99)).state == State.FAIL
    assert validate([], Policy(judge_floor=False)).state == State.INSUFFICIENT_EVIDENCE


def test_the_planned_number_of_labels_validates_at_the_same_rates():
    more = validate(table(6, 3, 0, 1), Policy()).more_labels
    times = math.ceil((10 + more) / 10)
    assert validate(table(6 * times, 3 * times, 0, times), Policy()).state == State.PASS
    assert validate(table(6 * (times - 1), 3 * (times - 1), 0, times - 1), Policy()).state != State.PASS


@pytest.mark.parametrize("pairs", [table(20, 0), table(7, 6, 4, 3), pairs_of([1, 0], [None, None])])
def test_no_number_is_promised_where_more_of_the_same_would_not_do(pairs):
    found = validate(pairs, Policy())
    assert (found.state, found.more_labels) == (State.INSUFFICIENT_EVIDENCE, None)


def test_the_evidence_against_chance_is_the_ratio_that_defines_it():
    passes = 2 * integrate.quad(lambda p: p**9 * (1 - p) ** 2, 0.5, 1)[0]
    failures = 2 * integrate.quad(lambda p: p**7 * (1 - p), 0.5, 1)[0]
    blind = (10 / 19) ** 10 * (9 / 19) ** 9
    assert math.exp(log_evidence_against_chance(9, 7, 1, 2)) == pytest.approx(passes * failures / blind)


def validated_at_some_look(people, judge, policy):
    """Whether each row's judge would validate for someone who looked after every label."""
    cells = [people & judge, ~people & ~judge, ~people & judge, people & ~judge]
    counts = np.stack([cell.cumsum(axis=1) for cell in cells], axis=-1)
    # Only tables that meet the two class bars can validate, which spares the rest a full check.
    hopeful = np.ones(people.shape, bool)
    for right, wrong in ((0, 3), (1, 2)):
        hopeful &= stats.binom.sf(counts[..., right] - 1, counts[..., right] + counts[..., wrong], 0.5) <= 0.026
    passing = {
        found
        for found in set(map(tuple, counts[hopeful].tolist()))
        if validate(table(*found), policy, plan=False).state == State.PASS
    }
    return np.array(
        [bool(passing & set(map(tuple, row[keep].tolist()))) for row, keep in zip(counts, hopeful, strict=True)]
    )


@pytest.mark.parametrize("people_pass", [0.5, 0.9])
@pytest.mark.parametrize("judge_passes", [0.5, 0.9, 1.0])
def test_a_blind_judge_never_validates_with_a_look_after_every_label(people_pass, judge_passes):
    people, judge = np.random.default_rng(7).random((2, 1000, 200))
    assert not validated_at_some_look(people < people_pass, judge < judge_passes, Policy()).any()


def test_a_good_judge_validates_under_the_same_looks():
    draws, slips = np.random.default_rng(7).random((2, 20, 50))
    people = draws < 0.6
    assert validated_at_some_look(people, people ^ (slips < 0.04), Policy()).all()
