"""Intervals for the mean of bounded values: scores, capped costs, repeats and paired differences.

A case is given as the least and the greatest value that it could have, `low` and `high`. They are
equal where it was observed, the ends of the range where it is missing, and in between where only
some of its repeats, or one side of its pair, are known.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from workbench.stats.bounds import Bounds, Floats, Range, tail_of
from workbench.stats.dirichlet import ratio_lower_bound
from workbench.stats.tallies import Tally, condense, tally

# An average of values at an end of the range may round to just beyond it.
_ROUNDING = 1e-12


def fill_missing(values: ArrayLike, value_range: Range) -> tuple[Floats, Floats]:
    """`low` and `high` for values in which NaN marks a missing one. Keeps the array's shape."""
    known = np.asarray(values, dtype=np.float64)
    missing = np.isnan(known)
    return np.where(missing, value_range[0], known), np.where(missing, value_range[1], known)


def paired_differences(
    candidate: tuple[Floats, Floats], baseline: tuple[Floats, Floats], value_range: Range
) -> tuple[Floats, Floats, Range]:
    """`low`, `high` and the range of candidate minus baseline, from each side's (`low`, `high`).

    A pair with one side missing keeps what its known side says.
    """
    span = value_range[1] - value_range[0]
    return candidate[0] - baseline[1], candidate[1] - baseline[0], (-span, span)


def mean_bounds(
    low: ArrayLike, high: ArrayLike, value_range: Range, level: float, *, counts: ArrayLike | None = None
) -> Bounds:
    """The Dirichlet interval of Gaffke (2005) and Learned-Miller and Thomas (2019).

    Assumes independent cases with a common mean, and a range and a number of cases fixed beforehand.
    On 0/1 values it is the Clopper-Pearson interval. With `counts`, entry i stands for that many cases.

    The lower bound rests on the lower end of the range alone, and the upper on the upper. A bound is
    absent if its end is infinite or a value lies beyond it. With nothing observed the interval is
    the range.
    """
    tail = tail_of(level)
    weights = None if counts is None else np.asarray(counts, dtype=np.float64)
    if weights is not None:
        occurs = weights > 0
        low, high, weights = np.asarray(low)[occurs], np.asarray(high)[occurs], weights[occurs]
    return bound_from_each_end(
        low, high, value_range, lambda distances: mean_lower_bound(tally(distances, weights), tail)
    )


def mean_lower_bound(sample: Tally, tail: float) -> float:
    """The one-sided Dirichlet bound on the mean of non-negative values. Weights need not be whole."""
    values, counts = condense(sample)
    return ratio_lower_bound(values, np.ones_like(values), counts, 1, tail)


def bound_from_each_end(
    low: ArrayLike, high: ArrayLike, value_range: Range, lower_bound: Callable[[Floats], float]
) -> Bounds:
    """Make an interval from a lower bound for non-negative values, by measuring from each end."""
    least, most = value_range
    if not least <= most:
        raise ValueError(f"a range runs from its least value to its greatest, not {value_range}")
    lows, highs = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    if lows.shape != highs.shape or not np.all(lows <= highs):
        raise ValueError("each case needs a low and a high value, in that order; see fill_missing for NaN")
    slack = _ROUNDING * max((abs(end) for end in value_range if math.isfinite(end)), default=0)

    def from_end(values: Floats, end: float, sign: int) -> float | None:
        if math.isinf(end):
            return None
        distances = values - end if sign > 0 else end - values
        if distances.min(initial=0) < -slack or math.isinf(distances.max(initial=0)):
            return None
        return end + sign * lower_bound(np.maximum(distances, 0, out=distances))

    return Bounds(from_end(lows, least, 1), from_end(highs, most, -1))


def t_bounds(values: ArrayLike, level: float) -> Bounds:
    """Student's t interval for a mean, or for paired differences. Approximate: callers must say so.

    Assumes that the sample mean is close to normal, which one rare huge value breaks. It cannot bound
    missing cases, so there are no bounds if a value is NaN or infinite. Nor are there any from fewer
    than two distinct values, which say nothing of the spread.
    """
    tail = tail_of(level)
    sample = np.asarray(values, dtype=np.float64)
    if sample.size < 2 or not np.isfinite(sample).all() or sample.min() == sample.max():
        return Bounds(None, None)
    reach = -stdtrit(sample.size - 1, tail) * sample.std(ddof=1) / math.sqrt(sample.size)
    return Bounds(float(sample.mean() - reach), float(sample.mean() + reach))
