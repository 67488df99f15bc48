"""Intervals for rates, means and paired differences when cases come in dependent groups."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.bounds import Bounds, Floats, Range, tail_of
from workbench.stats.dirichlet import Units, case_units, lower_bound
from workbench.stats.means import bound_from_each_end
from workbench.stats.tallies import condense, tally


def cluster_bounds(
    low: ArrayLike,
    high: ArrayLike,
    clusters: ArrayLike,
    value_range: Range,
    level: float,
) -> Bounds:
    """The Dirichlet interval for the mean per case, with the cluster as the independent unit.

    `low`, `high` and the range are as in `mean_bounds`; `clusters` holds each case's non-negative code.
    With values measured from an end of the range, S a cluster's total, N its size and M the largest
    size, S - θN + θM is non-negative and has mean θM at the true θ. Gaffke's test of that mean comes to
    adding one cluster of M cases, all at that end.

    Assumes independent clusters from one population, **none larger than M**: the largest one seen.
    Cases within a cluster may depend on each other in any way. Clusters of one give `mean_bounds`.
    There is no least number of clusters: a few give a wide interval.
    """
    tail = tail_of(level)
    return bound_from_each_end(
        low, high, value_range, lambda distances: lower_bound(cluster_units(distances, clusters), tail)
    )


def cluster_units(values: Floats, clusters: ArrayLike) -> Units:
    """Non-negative values, totalled by cluster."""
    if not values.size:
        return case_units(values)
    codes = np.asarray(clusters, dtype=np.intp)
    sizes = np.bincount(codes)
    by_size = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    distinct_sizes, starts = np.unique(sizes[by_size], return_index=True)
    totals = np.bincount(codes, values).astype(np.float64)[by_size]
    samples = [condense(tally(same_size)) for same_size in np.split(totals, starts[1:])]
    return Units(
        np.concatenate([sample.values for sample in samples]),
        np.repeat(distinct_sizes, [len(sample.values) for sample in samples]).astype(np.float64),
        np.concatenate([sample.counts for sample in samples]),
        int(distinct_sizes[-1]),
    )
