"""Quantiles from order statistics: of latencies and costs, or of per-case differences."""

import math
from bisect import bisect_left
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.bounds import Bounds, Floats, tail_of
from workbench.stats.special import betainc


def quantile_estimate(values: ArrayLike, q: float) -> float | None:
    """The observed value of rank ⌈q·n⌉, or None if there is none."""
    observed = np.asarray(values, dtype=np.float64)
    # As a decimal, 0.07 of 100 is rank 7; as a float it is just over, and would be rank 8.
    return _at_rank(observed, math.ceil(Fraction(str(q)) * observed.size))


def quantile_bounds(values: ArrayLike, missing: int, q: float, level: float) -> Bounds:
    """The distribution-free interval between two order statistics (Thompson, 1936).

    Assumes independent cases from one distribution; ties only make it safer. `values` are the observed
    ones. Each missing case is put below them all for the lower bound and above them all for the upper.
    A bound is absent if it lands on one, or if there are too few cases: at 95% an upper bound takes 6
    for the median, 36 for p90 and 72 for p95.
    """
    observed = np.asarray(values, dtype=np.float64)
    if np.isnan(observed).any():
        raise ValueError("give the observed values only, and count the others as missing")
    lower, upper = quantile_ranks(observed.size + missing, q, level)
    return Bounds(_at_rank(observed, lower - missing), _at_rank(observed, upper))


def quantile_ranks(cases: int, q: float, level: float) -> tuple[int, int]:
    """The ranks, from 1, of the two bounds. 0 and `cases` + 1 stand for an absent one."""
    if not 0 < q < 1:
        raise ValueError(f"a quantile lies strictly between 0 and 1, not {q}")
    tail = tail_of(level)
    ranks = range(1, cases + 1)
    # With B ~ Binomial(cases, q): the last rank with P(B < rank) ≤ tail, the first with P(B ≥ rank) ≤ tail.
    lower = bisect_left(ranks, True, key=lambda rank: bool(betainc(cases - rank + 1, rank, 1 - q) > tail))
    upper = bisect_left(ranks, True, key=lambda rank: bool(betainc(rank, cases - rank + 1, q) <= tail))
    return lower, upper + 1


def _at_rank(values: Floats, rank: int) -> float | None:
    return float(np.partition(values, rank - 1)[rank - 1]) if 1 <= rank <= values.size else None
