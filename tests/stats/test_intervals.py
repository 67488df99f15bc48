"""Each interval against an oracle that shares none of its arithmetic, and at its boundaries."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

from tests.support.intervals import fill_missing
from workbench.stats.clusters import cluster_bounds
from workbench.stats.costs import cost_per_accepted_bounds, cost_per_accepted_estimate
from workbench.stats.means import mean_bounds, mean_estimate, t_bounds
from workbench.stats.quantiles import quantile_bounds, quantile_estimate
from workbench.stats.rates import many_rate_bounds, rate_bounds
from workbench.stats.roots import find_root

UNIT = (0, 1)


def exact_chance_below(integers, bound):
    """P(Dirichlet average ≤ bound) for distinct points, in rational arithmetic (a B-spline's integral)."""
    bound = Fraction(bound).limit_denominator(10**12)
    degree = len(integers) - 1
    return float(
        sum((bound - x) ** degree / math.prod(y - x for y in integers if y != x) for x in integers if x < bound)
    )


@pytest.mark.parametrize(("successes", "observed", "missing"), [(0, 9, 0), (9, 9, 0), (7, 20, 3), (3, 10**6, 50)])
def test_rate_is_the_exact_binomial_interval_at_the_worst_fills(successes, observed, missing):
    lower = stats.binomtest(successes, observed + missing).proportion_ci(0.99).low
    upper = stats.binomtest(successes + missing, observed + missing).proportion_ci(0.99).high
    assert rate_bounds(successes, observed, missing, 0.99) == approx((lower, upper), abs=1e-11)


def test_many_rates_at_once():
    lower, upper = many_rate_bounds([0, 4, 0], [0, 4, 4], [3, 0, 0], 0.95)
    assert lower == approx([0, 0.025**0.25, 0])
    assert upper == approx([1, 1, 1 - 0.025**0.25])


@pytest.mark.parametrize("cases", [2, 5, 40, 70, 200])
@pytest.mark.parametrize("level", [0.1, 0.95, 0.99999])
def test_mean_matches_rational_arithmetic(cases, level):
    values = sorted({int(x) + 1 for x in np.random.default_rng(cases).beta(0.5, 3, cases) * 99_000})
    lower, upper = mean_bounds(values, values, (0, 100_000), level)
    assert exact_chance_below([0, *values], lower) == approx((1 - level) / 2, rel=1e-5)
    assert 1 - exact_chance_below([*values, 100_000], upper) == approx((1 - level) / 2, rel=1e-5)


@pytest.mark.parametrize(("hits", "cases"), [(1, 10**6), (999_999, 10**6), (300, 1000), (50, 50)])
def test_mean_of_almost_binary_values_is_the_rate_interval(hits, cases):
    values = (np.arange(cases) < hits) + np.random.default_rng(0).random(cases) * 1e-13
    expected = stats.binomtest(hits, cases).proportion_ci(0.95)
    assert mean_bounds(values, values, UNIT, 0.95) == approx(tuple(expected), rel=1e-4, abs=1e-10)


def test_mean_of_a_million_values_is_near_the_normal_interval():
    values = np.random.default_rng(0).random(10**6)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert mean_bounds(values, values, UNIT, 0.95) == approx(expected, abs=2e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e200])
def test_mean_follows_the_unit_and_ignores_the_order(scale):
    values = np.random.default_rng(0).random(500)
    expected = np.array(mean_bounds(values, values, UNIT, 0.95)) * scale
    scaled = values[::-1] * scale
    assert mean_bounds(scaled, scaled, (0, scale), 0.95) == approx(expected, rel=1e-8, abs=0)


def test_mean_has_a_bound_only_where_the_range_holds():
    costs = [1.0, 2.0, 7.0]
    lower, upper = mean_bounds(costs, costs, (0, 10), 0.95)
    assert mean_bounds(costs, costs, (0, math.inf), 0.95) == (lower, None)
    assert mean_bounds(costs, costs, (0, 5), 0.95) == (lower, None)
    assert mean_bounds(costs, costs, (1.5, 10), 0.95) == (None, upper)
    assert mean_bounds(costs, costs, (-math.inf, math.inf), 0.95) == (None, None)
    rounded_up = [np.mean([0.1] * 3)]
    assert mean_bounds(rounded_up, rounded_up, (0, 0.1), 0.95).upper == 0.1


def test_nothing_observed_leaves_the_whole_range():
    assert rate_bounds(0, 0, 0, 0.95) == (0, 1)
    assert mean_bounds([], [], (1, 5), 0.95) == (1, 5)
    assert mean_bounds(*fill_missing([np.nan], (1, 5)), (1, 5), 0.95) == (1, 5)
    assert cluster_bounds([], [], [], (1, 5), 0.95) == (1, 5)
    assert quantile_bounds([], 50, 0.5, 0.95) == (None, None)
    assert quantile_estimate([], 0.5) is None
    assert cost_per_accepted_bounds([], [], 5, 0.95) == (0, None)


@pytest.mark.parametrize("clusters", [3, 40, 3000])
def test_cluster_bound_is_where_the_mean_bound_of_padded_totals_is_met(clusters):
    rng = np.random.default_rng(clusters)
    codes = 2 * rng.integers(clusters, size=4 * clusters)
    values = rng.beta(2, 1, len(codes))
    sizes = np.bincount(codes)
    totals, sizes = np.bincount(codes, values)[sizes > 0], sizes[sizes > 0]
    lower, upper = cluster_bounds(values, values, codes, UNIT, 0.95)
    for bound, sums in ((lower, totals), (1 - upper, sizes - totals)):
        padded = sums + bound * (sizes.max() - sizes)
        assert mean_bounds(padded, padded, (0, math.inf), 0.95).lower == approx(bound * sizes.max(), rel=1e-7)


def test_copies_within_a_cluster_add_no_evidence():
    values = np.random.default_rng(0).random(30)
    copied, codes = np.repeat(values, 7), np.repeat(np.arange(30), 7)
    expected = mean_bounds(values, values, UNIT, 0.95)
    assert cluster_bounds(copied, copied, codes, UNIT, 0.95) == approx(expected)


@pytest.mark.parametrize("cases", [5, 6, 35, 36, 71, 72, 100_000])
@pytest.mark.parametrize("q", [0.5, 0.9, 0.95])
def test_quantile_matches_scipy(cases, q):
    values = np.random.default_rng(cases).lognormal(size=cases)
    expected = stats.quantile_test(values, p=q).confidence_interval(0.95)
    assert quantile_bounds(values, 0, q, 0.95) == tuple(None if np.isnan(end) else end for end in expected)


def test_quantile_estimate_reads_q_as_a_decimal():
    assert quantile_estimate(np.arange(1, 101), 0.07) == 7


@pytest.mark.parametrize("cases", [30, 20_000])
def test_cost_per_accepted_is_where_the_bets_pay_off(cases):
    rng = np.random.default_rng(cases)
    costs, accepted = np.minimum(rng.lognormal(0, 1.5, cases), 80), rng.random(cases) < 0.8
    lower, upper = cost_per_accepted_bounds(costs, accepted, 80, 0.95)
    for gains in (costs / lower - accepted, (upper * accepted - costs) / 80):
        wealth = special.logsumexp([np.log(1 + bet / 21 * gains).sum() for bet in range(1, 21)], b=1 / 20)
        assert wealth == approx(math.log(40), abs=1e-5)
    assert lower < cost_per_accepted_estimate(costs, accepted) < upper
    assert cost_per_accepted_bounds(costs, accepted, None, 0.95) == (lower, None)
    assert cost_per_accepted_bounds(costs, accepted, costs.max() / 2, 0.95) == (lower, None)


def test_cost_per_accepted_with_nothing_accepted_or_nothing_spent():
    lower, upper = cost_per_accepted_bounds([2] * 50, [0] * 50, 10, 0.95)
    assert lower > 2 and upper is None
    assert cost_per_accepted_estimate([2] * 50, [0] * 50) is None
    lower, upper = cost_per_accepted_bounds([0] * 50, [1] * 50, 10, 0.95)
    assert lower == 0 and 0 < upper < 10


def test_t_interval():
    values = np.random.default_rng(0).normal(size=12)
    assert t_bounds(values, 0.9) == approx(tuple(stats.ttest_1samp(values, 0).confidence_interval(0.9)))
    assert t_bounds([1], 0.9) == t_bounds([1, 1, 1], 0.9) == t_bounds([1, 2, np.nan], 0.9) == (None, None)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rate_bounds(5, 4, 0, 0.95),
        lambda: rate_bounds(1, 4, 0, 95),
        lambda: mean_bounds([np.nan], [np.nan], UNIT, 0.95),
        lambda: mean_bounds([1], [0], UNIT, 0.95),
        lambda: mean_bounds([1], [1], (1, 0), 0.95),
        lambda: quantile_bounds([1, np.nan], 0, 0.5, 0.95),
        lambda: quantile_bounds([1], 0, 50, 0.95),
        lambda: cost_per_accepted_bounds([-1], [1], 5, 0.95),
    ],
)
def test_impossible_input_is_refused(call):
    with pytest.raises(ValueError):
        call()


def test_root_finder():
    def root(rising):
        return find_root(rising, 0, 0.1, within=(-9, 9), tolerance=1e-12)

    def curve(x):
        return math.exp(x) + x - 50

    assert root(curve) == approx(optimize.brentq(curve, 0, 9), abs=1e-11)
    assert root(lambda x: 1 if x > -math.pi else -math.inf) == approx(-math.pi, abs=1e-11)
    assert (root(lambda x: 1), root(lambda x: -1)) == (-9, 9)


def test_the_slow_parts_of_scipy_are_not_imported():
    modules = ", ".join(f"workbench.stats.{name}" for name in ("planning", "costs", "significance", "rates"))
    script = f"import sys, {modules}; sys.exit('scipy.stats' in sys.modules or 'scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("level", [0.95, 0.99999])
def test_one_huge_value_does_not_blur_the_others(level):
    values = [*np.unique(np.random.default_rng(0).lognormal(8, 2, 220).astype(int) + 1).tolist(), 10**10]
    lower = mean_bounds(values, values, (0, math.inf), level).lower
    assert exact_chance_below([0, *values], lower) == approx((1 - level) / 2, rel=1e-5)


def test_tiny_values_in_clusters_of_very_uneven_size():
    rng = np.random.default_rng(5)
    values, codes = np.minimum(rng.lognormal(-14, 3, 5000), 1), (100 * rng.pareto(1, 5000)).astype(int) % 1000
    lower, upper = cluster_bounds(values, values, codes, UNIT, 0.5)
    assert 0 < lower < values.mean() < upper < 1


@pytest.mark.parametrize("scale", [1e-300, 1, 1e90])
def test_a_mean_is_exact_and_the_same_in_any_order(scale):
    rng = np.random.default_rng(7)
    values = rng.lognormal(0, 4, 5000) * rng.choice([-scale, scale], 5000)
    means = {mean_estimate(rng.permutation(values)) for _ in range(20)}
    assert list(means) == [pytest.approx(math.fsum(values) / len(values), rel=1e-15, abs=0)]
    assert mean_estimate(np.zeros(3)) == 0


@pytest.mark.parametrize("size", [1, 2, 1000])
def test_a_mean_of_the_largest_floats_does_not_overflow(size):
    assert mean_estimate(np.full(size, 1.5e308)) == pytest.approx(1.5e308)


def test_all_of_scipy_works_for_a_system_that_imports_it_after_us():
    script = """
import sys, workbench.stats.special as ours
assert not {'scipy.special', 'scipy.linalg', 'numpy.testing'} & sys.modules.keys()
import scipy.special, scipy.stats, scipy.linalg.cython_lapack
assert scipy.linalg.solve([[2, 0], [0, 4]], [2, 2]).tolist() == [1, 0.5] and scipy.linalg.cython_lapack
assert scipy.special.ellip_normal(5, 8, 3, 7).round(5) == 1723.38797
assert scipy.stats.binom.cdf(3, 10, 0.5).round(9) == 176 / 1024
assert scipy.special.comb(5, 2) == 10 and ours.psi(3.0) == scipy.special.digamma(3.0)
with scipy.special.errstate(all='ignore'):
    assert scipy.special.gammaln(0) > 1e300
"""
    subprocess.run([sys.executable, "-c", script], check=True)
