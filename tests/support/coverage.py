"""How often an interval misses the truth on each side: exactly, by enumeration, or by seeded simulation.

Every design returns (lower bound above the truth, upper bound below it) as shares of runs.
"""

from itertools import combinations

import numpy as np
from scipy import stats

from tests.support.intervals import fill_missing, paired_differences
from workbench.stats.clusters import cluster_bounds, cluster_units
from workbench.stats.costs import cost_per_accepted_bounds
from workbench.stats.dirichlet import lower_bound
from workbench.stats.means import bound_from_each_end, mean_bounds
from workbench.stats.quantiles import quantile_bounds
from workbench.stats.rates import many_rate_bounds

LEVEL = 0.95
ALLOWED = 0.025
UNIT, DIFFERENCE = (0, 1), (-1, 1)


def misses(intervals, truth):
    lower, upper = np.array(intervals, dtype=float).T
    return float(np.mean(lower > truth)), float(np.mean(upper < truth))


def compositions(total, parts):
    cuts = np.array(list(combinations(range(total + parts - 1), parts - 1)))
    return np.diff(cuts, prepend=-1, append=total + parts - 1) - 1


def worst_by_enumeration(interval, kinds, units, grid=40):
    """The worst miss rates over a grid of populations made of these kinds of unit (each a list of values)."""
    samples = compositions(units, len(kinds))
    lower, upper = np.array([interval(counts) for counts in samples]).T
    shares = compositions(grid, len(kinds)) / grid
    truth = (shares @ [sum(kind) for kind in kinds] / (shares @ [len(kind) for kind in kinds]))[:, None]
    chance = np.array([stats.multinomial.pmf(samples, units, share) for share in shares])
    return tuple(float((chance * wrong).sum(axis=1).max()) for wrong in (lower > truth + 1e-12, upper < truth - 1e-12))


def rates(cases):
    counts, truth = np.arange(cases + 1), np.linspace(0.001, 0.999, 999)[:, None]
    lower, upper = many_rate_bounds(counts, cases, 0, LEVEL)
    chance = stats.binom.pmf(counts, cases, truth)
    return tuple(float((chance * wrong).sum(axis=1).max()) for wrong in (lower > truth, upper < truth))


def quantiles(cases, q):
    """For a continuous distribution the number of values under the true quantile is binomial."""
    lower, upper = quantile_bounds(np.arange(1, cases + 1), 0, q, LEVEL)
    under = stats.binom(cases, q)
    return float(under.cdf((lower or 0) - 1)), float(under.sf((upper or cases + 1) - 1))


def discrete_means(values, value_range, cases):
    def interval(counts):
        return mean_bounds(values, values, value_range, LEVEL, counts=counts)

    return worst_by_enumeration(interval, [[value] for value in values], cases)


def discrete_clusters(kinds, value_range, clusters, declared=True):
    largest = max(map(len, kinds)) if declared else 0

    def interval(counts):
        drawn = [kind for kind, count in zip(kinds, counts, strict=True) for _ in range(count)]
        values, codes = np.concatenate(drawn), np.repeat(np.arange(clusters), [len(kind) for kind in drawn])
        return _cluster_bounds(values, values, codes, value_range, largest)

    return worst_by_enumeration(interval, kinds, clusters)


# Simulated designs draw with replacement from a large finite population, whose mean is known exactly.
POPULATION = 20_000

SCORES = {
    "uniform": lambda rng: rng.random(POPULATION),
    "skewed": lambda rng: rng.beta(0.2, 5, POPULATION),
    "rare disaster": lambda rng: np.where(rng.random(POPULATION) < 0.02, 0, rng.beta(90, 2, POPULATION)),
    "nearly binary": lambda rng: rng.beta(0.05, 0.05, POPULATION),
}


def means(design, cases, runs, method=lambda values: mean_bounds(values, values, UNIT, LEVEL)):
    rng = np.random.default_rng(1)
    population = SCORES[design](rng)
    return misses([method(rng.choice(population, cases)) for _ in range(runs)], population.mean())


def costs(cases, runs):
    """Costs are skewed, rejected tasks cost more, and a few run to the ceiling."""
    rng = np.random.default_rng(2)
    accepted = rng.random(POPULATION) < 0.7
    spent = np.minimum(rng.lognormal(np.where(accepted, 0, 1), 1), 50)
    spent[rng.random(POPULATION) < 0.01] = 50
    draws = rng.integers(POPULATION, size=(runs, cases))
    intervals = [cost_per_accepted_bounds(spent[drawn], accepted[drawn], 50, LEVEL) for drawn in draws]
    return misses(intervals, spent.sum() / accepted.sum())


def _benign(rng):
    return rng.integers(3, 8, POPULATION), rng.beta(8, 2, POPULATION)


def _all_or_nothing(rng):
    return np.full(POPULATION, 5), np.where(rng.random(POPULATION) < 0.5, 0.001, 0.999)


def _some_fail_whole(rng):
    return rng.integers(3, 8, POPULATION), np.where(rng.random(POPULATION) < 0.05, 0.001, 0.95)


def _large_ones_fail(rng):
    sizes = rng.integers(1, 21, POPULATION)
    return sizes, np.where(sizes > 17, 0.001, 0.999)


def _long_tail(rng):
    sizes = np.minimum(np.ceil(rng.lognormal(1, 1, POPULATION)), 200).astype(int)
    return sizes, 0.999 / (1 + (sizes / 20) ** 2)


def _rare_giants(rng):
    giant = rng.random(POPULATION) < 0.01
    return np.where(giant, 100, 3), np.where(giant, 0.001, 0.95)


# Each gives every cluster's size and the mean score of its cases.
CLUSTERS = {
    "benign": _benign,
    "all or nothing": _all_or_nothing,
    "some fail whole": _some_fail_whole,
    "large ones fail": _large_ones_fail,
    "long tail of sizes": _long_tail,
    "rare failing giants": _rare_giants,
}


def clustered(design, quantity, clusters, runs, declared=False):
    """A rate, a mean, or a difference from a baseline that is strong where the candidate is weak.

    In a difference, a tenth of the candidate's scores under a half go missing.
    """
    rng = np.random.default_rng(3)
    sizes, quality = CLUSTERS[design](rng)
    expected = np.repeat(quality, sizes)
    scores = rng.beta(4 * expected, 4 * (1 - expected))
    if quantity == "rate":
        scores = (rng.random(len(expected)) < expected).astype(float)
    low, high, value_range, truth = scores, scores, UNIT, scores.mean()
    if quantity == "difference":
        baseline = rng.beta(4 * (1 - expected), 4 * expected)
        seen = np.where((scores < 0.5) & (rng.random(len(scores)) < 0.1), np.nan, scores)
        low, high, value_range = paired_differences(fill_missing(seen, UNIT), (baseline, baseline))
        truth -= baseline.mean()
    members = np.split(np.arange(len(scores)), np.cumsum(sizes)[:-1])
    largest = sizes.max() if declared else 0

    def interval(drawn):
        cases = np.concatenate([members[cluster] for cluster in drawn])
        codes = np.repeat(np.arange(clusters), sizes[drawn])
        return _cluster_bounds(low[cases], high[cases], codes, value_range, largest)

    return misses([interval(drawn) for drawn in rng.integers(POPULATION, size=(runs, clusters))], truth)


def _cluster_bounds(low, high, codes, value_range, largest):
    """Told the population's largest cluster, the method's assumption holds in every sample."""
    if not largest:
        return cluster_bounds(low, high, codes, value_range, LEVEL)
    return bound_from_each_end(
        low,
        high,
        value_range,
        lambda values: lower_bound(cluster_units(values, codes)._replace(largest=largest), ALLOWED),
    )
