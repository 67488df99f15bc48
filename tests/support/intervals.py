"""A metric's numbers as tuples, and intervals worked out without the code under test."""

import numpy as np
from scipy.stats import binomtest


def counts(metric):
    return metric.n_total, metric.n_eligible, metric.n_observed, metric.n_missing


def ends(metric):
    return metric.interval.lower, metric.interval.upper


def exact(true, cases):
    return tuple(binomtest(true, cases).proportion_ci(0.95, "exact"))


def sampled(low, high, least, most):
    """The 95% Dirichlet interval, by drawing its weights."""
    weights = np.random.default_rng(0).dirichlet(np.ones(len(low) + 1), 60_000)
    return np.quantile(weights @ [*low, least], 0.025), np.quantile(weights @ [*high, most], 0.975)


def fill_missing(values, value_range):
    """`low` and `high` for values in which NaN marks a missing one."""
    return tuple(np.where(np.isnan(values), end, values) for end in value_range)


def paired_differences(candidate, baseline):
    """`low`, `high` and the range of a difference, from each side's (`low`, `high`) between 0 and 1."""
    return candidate[0] - baseline[1], candidate[1] - baseline[0], (-1, 1)
