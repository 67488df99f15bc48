"""The search by simulation: it finds what was planted, and marks nothing where nothing was."""

import numpy as np
import pytest
from scipy import stats

from tests.support.factors import (
    clustered_null,
    draw,
    factors_of,
    planted_conditions,
    score_factors_of,
    table_values,
)
from workbench.analysis.factors.search import find_factors
from workbench.records.conditions import Condition
from workbench.stats.contrasts import design_effect, excess_count_p_value, excess_mean_p_value, intraclass_correlation


def marked(factors):
    return [each.conditions for each in factors if each.marked]


@pytest.mark.parametrize("planted", ["one field", "a pair"])
def test_a_planted_factor_ranks_first(planted):
    rng = np.random.default_rng(1)
    firsts = [marked(factors_of(*draw(rng, planted)))[:1] for _ in range(40)]
    assert firsts.count([planted_conditions(planted)]) >= 38


def test_nothing_is_marked_where_nothing_was_planted():
    rng = np.random.default_rng(2)
    assert sum(bool(marked(factors_of(*draw(rng, "nothing")))) for _ in range(60)) <= 6


@pytest.mark.parametrize("design", [(100, 10, 0.2, False), (30, 20, 0.9, False), (60, 10, 0.2, True)])
def test_clusters_do_not_inflate_significance(design):
    rng = np.random.default_rng(3)
    runs = [clustered_null(rng, *design[:3], uneven=design[3]) for _ in range(20)]
    assert sum(bool(marked(factors_of(*run))) for run in runs) <= 2
    assert sum(bool(marked(factors_of(*run[:2]))) for run in runs[:5]) >= 4, "ignoring the clusters must mislead"


def test_a_factor_of_whole_clusters_is_still_found():
    rng = np.random.default_rng(4)
    columns, _, groups = clustered_null(rng, 400, 5, 0.1)
    failed = (rng.random(400)[groups] < np.where(columns[0] == 0, 0.6, 0.1)) & (rng.random(2000) < 0.9)
    assert marked(factors_of(columns, failed, groups))[0] == planted_conditions("one field")


def test_rare_huge_scores_do_not_make_factors():
    rng = np.random.default_rng(5)
    runs = [score_factors_of(draw(rng, "nothing", 400)[0], rng.lognormal(0, 2, 400)) for _ in range(30)]
    assert sum(bool(marked(run)) for run in runs) <= 3


def test_a_pair_is_found_by_its_mean_score():
    rng = np.random.default_rng(6)
    table, _ = draw(rng, "nothing")
    inside = (table[:, 1] == 0) & (table[:, 2] == 0)
    scores = rng.normal(size=2000) + inside
    top = score_factors_of(table, scores)[0]
    assert (top.conditions, top.failures) == (planted_conditions("a pair"), None)
    assert top.excess == pytest.approx(inside.sum() * (scores[inside].mean() - scores[~inside].mean()))


def test_a_pair_is_found_when_neither_member_differs_alone():
    rng = np.random.default_rng(7)
    table = rng.integers(2, size=(2000, 6))
    failed = rng.random(2000) < np.where(table[:, 0] == table[:, 1], 0.3, 0.1)
    pairs = {tuple(Condition(f"metadata.f{column}", level) for column in (0, 1)) for level in ("v0", "v1")}
    assert set(marked(factors_of(table, failed))) == pairs


def test_two_separate_factors_are_ranked_by_gain_not_by_rate():
    rng = np.random.default_rng(8)
    table = rng.integers((40, 3), size=(6000, 2))
    failed = rng.random(6000) < 0.05 + 0.8 * (table[:, 0] == 0) + 0.12 * (table[:, 1] == 0)
    found = marked(factors_of(table, failed))
    assert found[:2] == [(Condition("metadata.f1", "v0"),), (Condition("metadata.f0", "v0"),)]


def test_a_dominant_factor_does_not_hide_a_second():
    column = np.repeat([0, 1, 2], [484, 128, 188])
    failed = np.concatenate([np.arange(size) < bad for size, bad in ((484, 17), (128, 36), (188, 122))])
    assert [each[0].value for each in marked(factors_of([column], failed))] == ["v2", "v1"]
    part = (column == 1) & (np.arange(800) < 504)
    assert (Condition("metadata.f0", "v1"),) in marked(factors_of([column, part.astype(int)], failed))


def test_a_number_gives_one_range_at_a_round_cut():
    rng = np.random.default_rng(9)
    numbers = rng.uniform(0, 1000, 4000)
    failed = rng.random(4000) < np.where(numbers >= 800, 0.5, 0.1)
    assert marked(factors_of([numbers], failed)) == [(Condition("metadata.f0", "800.."),)]


@pytest.mark.parametrize("distinct", [5, 40])
def test_float_noise_stays_out_of_the_cuts(distinct):
    steps = np.arange(2000) % distinct
    (top,) = marked(factors_of([(steps + 1) * 0.000666 * 3], steps >= 0.6 * distinct))[0]
    assert len(top.value) <= 8, top


def test_a_pair_says_how_each_condition_fares_without_the_other():
    table, failed = draw(np.random.default_rng(0), "a pair")
    first, second = table[:, 1] == 0, table[:, 2] == 0
    rates = failed[first & ~second].mean(), failed[second & ~first].mean()
    assert "{:.1%} with only the first and {:.1%} with".format(*rates) in factors_of(table, failed)[0].hypothesis


def test_a_near_copy_and_a_bystander_are_folded():
    rng = np.random.default_rng(10)
    cause = rng.random(5000) < 0.1
    copy, bystander = cause ^ (rng.random(5000) < 0.01), cause | (rng.random(5000) < 0.2)
    failed = rng.random(5000) < np.where(cause, 0.7, 0.05)
    (only,) = [
        each for each in factors_of([each.astype(int) for each in (cause, copy, bystander)], failed) if each.marked
    ]
    assert only.conditions == (Condition("metadata.f0", "v1"),)
    folded = [(each.conditions[0].field, each.cases, each.same_cases) for each in only.folded]
    assert folded == [("metadata.f1", copy.sum(), True), ("metadata.f2", bystander.sum(), False)]


def test_missing_cases_widen_the_interval_and_are_never_failures():
    column = np.repeat([0, 1], [40, 160])
    failure = np.concatenate([np.ones(20), np.zeros(5), np.full(10, np.nan), np.ones(5), np.ones(8), np.zeros(152)])
    eligible = (np.arange(200) < 35) | (np.arange(200) >= 40)
    (factor,) = find_factors(table_values([column]), failure, eligible).factors
    assert (factor.cases, factor.failures, factor.missing, factor.inside.n_excluded) == (40, 20, 10, 5)
    assert (factor.inside.estimate, factor.rest.estimate) == (0.8, 0.05)
    assert factor.inside.interval.lower == pytest.approx(stats.binomtest(20, 35).proportion_ci().low)
    assert factor.inside.interval.upper == pytest.approx(stats.binomtest(30, 35).proportion_ci().high)
    assert (factor.share, factor.excess) == pytest.approx((20 / 28, 20 - 25 * 0.05))
    assert factor.p_value == pytest.approx(stats.fisher_exact([[20, 5], [8, 152]], "greater").pvalue)


def test_every_condition_and_pair_counts_as_searched():
    rng = np.random.default_rng(11)
    values = table_values(rng.integers((2, 3, 4), size=(500, 3)))
    found = find_factors(values, (rng.random(500) < 0.2).astype(float), np.ones(500, bool))
    assert found.searched == (2 + 3 + 4) + (2 * 3 + 2 * 4 + 3 * 4) + 9 * 8


def test_clusters_that_agree_throughout_count_once_each():
    inside, failed = np.arange(30) < 10, np.arange(30) % 4 == 0
    failed[:6] = True
    clusters = np.repeat(np.arange(30), 7)
    values = failed[clusters].astype(float)
    design = design_effect(values, inside[clusters], clusters, intraclass_correlation(values, clusters))
    table = [[(failed & side).sum(), (~failed & side).sum()] for side in (inside, ~inside)]
    p_value = excess_count_p_value(7 * table[0][0], 70, 7 * table[1][0], 140, design)
    assert p_value == pytest.approx(stats.fisher_exact(table, "greater").pvalue)


def test_the_test_of_means_is_near_the_permutation_test_on_skewed_scores():
    rng = np.random.default_rng(12)
    scores, inside = rng.exponential(size=150), np.arange(150) < 10
    scores[inside] *= 1.4
    shuffled = rng.permuted(np.tile(scores, (40_000, 1)), axis=1)[:, :10].sum(axis=1)
    assert excess_mean_p_value(scores, inside) == pytest.approx((shuffled >= scores[inside].sum()).mean(), rel=0.2)
