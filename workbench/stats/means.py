"""Intervals for the mean of bounded values: scores, capped costs, repeats and paired differences.

A case is given as the least and the greatest value that it could have, `low` and `high`. They are
equal where it was observed, the ends of the range where it is missing, and in between where only
some of its repeats, or one side of its pair, are known.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.stats.bounds import Bounds, Floats, Range, tail_of
from workbench.stats.dirichlet import case_units, lower_bound
from workbench.stats.special import stdtrit

# An average of values at an end of the range may round to just beyond it.
_ROUNDING = 1e-12
_HUGE = 2.0**900
"""A sum of larger values could overflow. Dividing by a power of two is exact."""


def mean_estimate(values: NDArray[Any]) -> float:
    """The mean of finite values, of which not even the last digit depends on their order.

    Each is split into two parts, on grids coarse enough that every partial sum is exact (Demmel and Nguyen, 2013).
    """
    if values.dtype.kind == "i":
        return int(values.sum()) / values.size
    if _HUGE < max(values.max(), -values.min()) < math.inf:
        return mean_estimate(values / _HUGE) * _HUGE
    total, rest = 0.0, values
    for _ in range(2):
        shift = math.ldexp(3, math.frexp(max(rest.max(), -rest.min()) * values.size)[1])
        part = rest + shift
        part -= shift
        total += float(part.sum())
        rest = np.subtract(rest, part, out=part)
    return total / values.size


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
        low, high, value_range, lambda distances: lower_bound(case_units(distances, weights), tail)
    )


def bound_from_each_end(
    low: ArrayLike, high: ArrayLike, value_range: Range, bound: Callable[[Floats], float]
) -> Bounds:
    """Make an interval from a lower bound for non-negative values, by measuring from each end."""
    above_least, below_most = distances_from_ends(low, high, value_range)
    return Bounds(
        None if above_least is None else value_range[0] + bound(above_least),
        None if below_most is None else value_range[1] - bound(below_most),
    )


def distances_from_ends(low: ArrayLike, high: ArrayLike, value_range: Range) -> tuple[Floats | None, Floats | None]:
    """How far `low` is above the range's least value, and `high` below its greatest.

    None for an end that is infinite, or that a value lies beyond.
    """
    least, most = value_range
    if not least <= most:
        raise ValueError(f"a range runs from its least value to its greatest, not {value_range}")
    lows, highs = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    if lows.shape != highs.shape or not np.all(lows <= highs):
        raise ValueError("each case needs a low and a high value, in that order, and neither may be NaN")
    slack = _ROUNDING * max((abs(end) for end in value_range if math.isfinite(end)), default=0)

    def usable(distances: Floats) -> Floats | None:
        if distances.min(initial=0) < -slack or math.isinf(distances.max(initial=0)):
            return None
        return np.maximum(distances, 0, out=distances)

    return (
        usable(lows - least) if math.isfinite(least) else None,
        usable(most - highs) if math.isfinite(most) else None,
    )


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
