"""Turning an observed case into a missing one never improves a bound."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.intervals import fill_missing, paired_differences
from workbench.stats.clusters import cluster_bounds
from workbench.stats.costs import cost_per_accepted_bounds
from workbench.stats.means import mean_bounds
from workbench.stats.quantiles import quantile_bounds
from workbench.stats.rates import many_rate_bounds
from workbench.stats.significance import fisher_p_values

UNIT = (0, 1)
LEVELS = st.sampled_from([0.5, 0.95, 0.999])
SCORES = st.lists(st.floats(0, 1) | st.sampled_from([0.0, 1.0, math.nan]), min_size=1, max_size=80)


def assert_no_better(after, before):
    """To within the root finder's tolerance."""
    if after.lower is not None:
        assert after.lower <= before.lower + 1e-9 * max(1, before.lower)
    if after.upper is not None:
        assert after.upper >= before.upper - 1e-9 * max(1, before.upper)


def without(values, index):
    values = np.array(values)
    values[index % len(values)] = np.nan
    return values


def mean(values, level):
    return mean_bounds(*fill_missing(values, UNIT), UNIT, level)


def clustered_difference(values, level):
    baseline = fill_missing(np.resize([0.3, 1, 0, np.nan, 0.8], len(values)), UNIT)
    low, high, value_range = paired_differences(fill_missing(values, UNIT), baseline)
    return cluster_bounds(low, high, np.sqrt(np.arange(len(values))).astype(int), value_range, level)


def median(values, level):
    missing = np.isnan(values)
    return quantile_bounds(values[~missing], int(missing.sum()), 0.5, level)


def cost(values, level):
    return cost_per_accepted_bounds(values, np.arange(len(values)) % 4 != 1, 1, level)


def verdicts(values, level):
    return cost_per_accepted_bounds(np.resize([1, 0, 4.5], len(values)), np.round(values), 5, level)


@pytest.mark.parametrize("method", [mean, clustered_difference, median, cost, verdicts])
@given(values=SCORES, index=st.integers(0, 79), level=LEVELS)
def test_any_case(method, values, index, level):
    assert_no_better(method(without(values, index), level), method(np.array(values), level))


@pytest.mark.parametrize("cases", [59, 60, 160, 161, 162, 301, 401, 50_000])
@pytest.mark.parametrize("method", [mean, cost])
def test_cases_that_barely_move_at_sizes_where_the_arithmetic_changes(method, cases):
    values = np.random.default_rng(cases).beta(0.7, 2, cases)
    values[:4] = 1e-12, 1 - 1e-12, 0, 1
    before = method(values, 0.95)
    for index in range(5):
        assert_no_better(method(without(values, index), 0.95), before)


def test_every_small_rate():
    passed, failed, missing = np.indices((25, 25, 6)).reshape(3, -1)
    for lost in (0, 1):
        lower, upper = many_rate_bounds(passed + lost, passed + failed + 1, missing, 0.95)
        lower_after, upper_after = many_rate_bounds(passed, passed + failed, missing + 1, 0.95)
        assert (lower_after <= lower).all() and (upper_after >= upper).all()


@given(st.lists(st.integers(1, 40), min_size=6, max_size=6), st.sampled_from([0, 1, 3, 4]))
def test_a_slice_never_stands_out_more(counts, lost):
    def p_value(table):
        (passed, failed, missing), whole = table[0], table.sum(axis=0)
        totals = {"all_successes": whole[0], "all_observed": whole[0] + whole[1], "all_missing": whole[2]}
        return fisher_p_values(passed, passed + failed, missing, **totals)[0]

    before = np.reshape(counts, (2, 3)) // [1, 1, 15]
    after = before.copy()
    after.flat[lost] -= 1
    after[lost // 3, 2] += 1
    assert p_value(after) >= p_value(before) * (1 - 1e-9)
