"""The exact interval for a share of cases."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.bounds import Bounds, Floats, tail_of
from workbench.stats.special import betaincinv


def rate_bounds(successes: int, observed: int, missing: int, level: float) -> Bounds:
    """The Clopper-Pearson (1934) interval, with missing cases bounded.

    Assumes independent cases and a number of them fixed beforehand. Missing cases count as failures
    for the lower bound and as successes for the upper, so they may be missing for any reason.
    With nothing observed the interval is [0, 1].
    """
    lower, upper = many_rate_bounds(successes, observed, missing, level)
    return Bounds(float(lower), float(upper))


def many_rate_bounds(
    successes: ArrayLike, observed: ArrayLike, missing: ArrayLike, level: float
) -> tuple[Floats, Floats]:
    """`rate_bounds` over arrays of counts, as an array of lower bounds and one of upper bounds."""
    passed = np.asarray(successes, dtype=np.float64)
    failed = np.asarray(observed, dtype=np.float64) - passed
    unknown = np.asarray(missing, dtype=np.float64)
    if not np.all((passed >= 0) & (failed >= 0) & (unknown >= 0)):
        raise ValueError("counts cannot be negative, nor successes more than the cases observed")
    tail = tail_of(level)
    return _lower(passed, failed + unknown, tail), 1 - _lower(failed, passed + unknown, tail)


def _lower(hits: Floats, others: Floats, tail: float) -> Floats:
    return np.where(hits > 0, betaincinv(np.where(hits > 0, hits, 1), others + 1, tail), 0.0)
