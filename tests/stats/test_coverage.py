"""Each side of each interval misses the truth no more often than its level allows."""

import pytest
from scipy import stats

from tests.support import coverage
from tests.support.coverage import ALLOWED, DIFFERENCE, UNIT
from workbench.stats.means import t_bounds


def tolerated(runs):
    """A valid method exceeds this share of misses in under one simulation in a thousand."""
    return stats.binom.isf(0.001, runs, ALLOWED) / runs


@pytest.mark.parametrize("cases", [10, 200])
def test_rates_and_quantiles(cases):
    assert 0.02 < max(coverage.rates(cases)) <= ALLOWED
    assert 0.01 < max(max(coverage.quantiles(cases, q)) for q in (0.1, 0.5, 0.9, 0.99)) <= ALLOWED


@pytest.mark.parametrize(("values", "value_range"), [([-1, 0, 1], DIFFERENCE), ([0, 0.9, 1], UNIT)])
def test_paired_binary_and_three_point_scores(values, value_range):
    assert 0.02 < max(coverage.discrete_means(values, value_range, 15)) <= ALLOWED


@pytest.mark.parametrize(
    ("kinds", "value_range"),
    [
        ([[0] * 8, [1], [1] * 8], UNIT),
        ([[0] * 8, [0.6, 0.9], [1] * 8], UNIT),
        ([[-1] * 8, [0, 0.2], [1] * 8], DIFFERENCE),
    ],
    ids=["rate", "mean", "difference"],
)
def test_clusters_whose_size_goes_with_their_outcome(kinds, value_range):
    assert 0.02 < max(coverage.discrete_clusters(kinds, value_range, 12)) <= ALLOWED


@pytest.mark.parametrize("design", ["skewed", "rare disaster"])
def test_continuous_means(design):
    assert max(coverage.means(design, 30, 300)) <= tolerated(300)


def test_the_t_interval_holds_for_even_scores_and_fails_on_rare_disasters():
    def method(values):
        return t_bounds(values, coverage.LEVEL)

    assert max(coverage.means("uniform", 30, 2000, method)) <= tolerated(2000)
    assert max(coverage.means("rare disaster", 30, 300, method)) > 0.3


def test_cost_per_accepted():
    assert max(coverage.costs(60, 400)) <= tolerated(400)


@pytest.mark.parametrize("quantity", ["mean", "difference"])
@pytest.mark.parametrize("design", ["some fail whole", "large ones fail", "long tail of sizes"])
def test_clusters_with_the_largest_taken_from_the_sample(design, quantity):
    assert max(coverage.clustered(design, quantity, 40, 200)) <= tolerated(200)


def test_unseen_giant_clusters_are_covered_only_if_their_size_is_declared():
    assert max(coverage.clustered("rare failing giants", "mean", 40, 60)) > 0.3
    assert max(coverage.clustered("rare failing giants", "mean", 40, 100, declared=True)) <= tolerated(100)
