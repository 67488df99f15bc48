from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from workbench.stats.agreement import cohens_kappa
from workbench.stats.means import mean_bounds
from workbench.stats.quantiles import quantile_bounds
from workbench.stats.rates import rate_bounds
from workbench.stats.significance import false_discovery_marks, fisher_p_values, p_value_beyond


def twice_the_smaller_tail(table):
    return min(1, 2 * min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater")))


def test_fisher_on_every_small_table():
    tables = np.array(list(product(range(5), repeat=4)))
    hits, misses, other_hits, _ = tables.T
    found = fisher_p_values(
        hits, hits + misses, 0, all_successes=hits + other_hits, all_observed=tables.sum(axis=1), all_missing=0
    )
    assert found == approx([twice_the_smaller_tail(table.reshape(2, 2)) for table in tables])


def test_fisher_on_slices_of_a_million_cases():
    rng = np.random.default_rng(0)
    sizes = np.geomspace(10, 900_000, 40).astype(int)
    hits = rng.hypergeometric(801_000, 199_000, sizes)
    null = stats.hypergeom(10**6, 800_000, sizes)
    found = fisher_p_values(hits, sizes, 0, all_successes=800_000, all_observed=10**6, all_missing=0)
    assert found == approx(np.minimum(1, 2 * np.minimum(null.cdf(hits), null.sf(hits - 1))), rel=1e-6, abs=0)


@pytest.mark.parametrize("hits", [4, 28])
def test_fisher_takes_the_worst_filling_of_missing_cases(hits):
    worst = max(
        twice_the_smaller_tail([[hits + here, 32 - hits - here], [50 + there, 53 - there]])
        for here, there in product(range(3), range(4))
    )
    assert fisher_p_values(hits, 30, 2, all_successes=hits + 50, all_observed=130, all_missing=5) == approx(worst)


def test_a_slice_larger_than_its_run_is_refused():
    with pytest.raises(ValueError, match="part of the run"):
        fisher_p_values(5, 10, 0, all_successes=4, all_observed=20, all_missing=0)


@pytest.mark.parametrize("searched", [0, 500])
def test_marks_match_scipy(searched):
    p_values = np.random.default_rng(0).random(60) ** 6
    padded = np.pad(p_values, (0, max(0, searched - 60)), constant_values=1)
    expected = stats.false_discovery_control(padded, method="by")[:60] <= 0.1
    assert 0 < expected.sum() < 60
    assert false_discovery_marks(p_values, 0.1, searched=searched).tolist() == expected.tolist()
    assert false_discovery_marks([], 0.1, searched=searched).size == 0


def test_inverting_the_rate_interval_gives_the_binomial_test():
    def interval(level):
        return rate_bounds(80, 100, 0, level)

    assert p_value_beyond(interval, 0.7, "above") == approx(2 * stats.binom.sf(79, 100, 0.7), rel=1e-5)
    assert p_value_beyond(interval, 0.9, "below") == approx(2 * stats.binom.cdf(80, 100, 0.9), rel=1e-5)
    assert p_value_beyond(interval, 0.9, "above") == 1
    assert p_value_beyond(interval, 0.01, "above") == approx(1e-12, rel=1e-6, abs=0)


def test_inverting_the_paired_interval_at_zero_gives_a_sign_test():
    def interval(level):
        return mean_bounds([-1, 0, 1], [-1, 0, 1], (-1, 1), level, counts=[4, 70, 19])

    assert p_value_beyond(interval, 0, "above") == approx(2 * stats.binom.sf(18, 23, 0.5), rel=1e-5)


def test_inverting_an_interval_that_moves_in_steps():
    found = p_value_beyond(lambda level: quantile_bounds(np.arange(20), 0, 0.5, level), 3, "above")
    assert found == approx(2 * stats.binom.cdf(4, 20, 0.5), rel=1e-5)


def test_kappa():
    assert cohens_kappa(20, 15, 5, 10) == approx((0.7 - 0.5) / (1 - 0.5))
    assert cohens_kappa(90, 0, 10, 0) == 0
    assert cohens_kappa(0, 0, 5, 5) == -1
    assert cohens_kappa(10, 0, 0, 0) is None
    assert cohens_kappa(0, 0, 0, 0) is None
