"""Exact plans for rules that come down to a count of cases: rates and quantiles."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.stats.bounds import Floats, tail_of
from workbench.stats.planning.plans import POWER, Plan, Side, blocked, cap_for, capped
from workbench.stats.special import betainc, ndtri


def plan_rate(successes: int, observed: int, missing: int, threshold: float, level: float) -> Plan:
    """The cases at which `rate_bounds` would leave the threshold on one side.

    Counts are whole, so a larger run can be a little less likely to settle a rule than a smaller one.
    Each figure is therefore the least from which *every* larger run will do: its expected count clears
    the threshold (even odds), or its exact binomial power is 80%. The observed rate is taken as true.
    """
    cases = observed + missing
    if not observed:
        return blocked("missing", cases)
    least, most = successes / cases, (successes + missing) / cases
    side: Side
    if least > threshold and not math.isclose(least, threshold):
        side, rate, bar = "above", least, max(threshold, 0)
    elif most < threshold and not math.isclose(most, threshold):
        side, rate, bar = "below", 1 - most, max(1 - threshold, 0)
    else:
        return blocked("missing" if missing else "on_threshold", cases)
    tail, horizon = tail_of(level), 2 * cap_for(cases)
    even_odds = _always_clears_from(lambda sizes: np.round(sizes * rate), bar, tail, horizon)
    likely = _always_clears_from(lambda sizes: _count_reached(sizes, rate), bar, tail, horizon)
    return capped(even_odds, likely, side, cases)


def plan_quantile(
    values: ArrayLike, missing: int, q: float, threshold: float, level: float, *, maximum: bool = True
) -> Plan:
    """The cases at which `quantile_bounds` would leave the threshold on one side.

    A quantile is under a threshold just when more than the share q of cases are, so this is a plan for
    that rate. A value equal to the threshold meets the rule, be it a `maximum` or a minimum.
    """
    observed = np.asarray(values, dtype=np.float64)
    over = np.count_nonzero(observed > threshold if maximum else observed >= threshold)
    return plan_rate(int(over), observed.size, missing, 1 - q, level)


def _always_clears_from(count_at: Callable[[Floats], Floats], bar: float, tail: float, horizon: int) -> int:
    """One more than the largest run, up to the horizon, whose count does not clear the bar.

    Successes and failures both rise with the size of a run, so a whole stretch of sizes clears if its
    fewest successes, or its most failures, would. Only the stretches in doubt are halved further.
    """

    def clears(successes: Floats, sizes: Floats) -> NDArray[np.bool_]:
        return _at_least(successes, sizes, bar) <= tail

    last_short = 0.0
    first, last = np.array([1.0]), np.array([float(horizon)])
    while first.size:
        fewest, most = np.split(count_at(np.concatenate((first, last))), 2)
        last_short = last[~clears(most, last)].max(initial=last_short)
        in_doubt = (last > last_short) & ~clears(fewest, last) & ~clears(first - (last - most), first)
        first, last = first[in_doubt], last[in_doubt]
        middle = (first + last) // 2
        first, last = np.concatenate((first, middle + 1)), np.concatenate((middle, last))
    return int(last_short) + 1


def _count_reached(sizes: Floats, rate: float) -> Floats:
    """The greatest count that a run of each size reaches with the planned power."""
    counts = np.clip(np.round(sizes * rate - float(ndtri(POWER)) * np.sqrt(sizes * rate * (1 - rate))), 0, sizes)
    while (short := _at_least(counts, sizes, rate) < POWER).any():
        counts -= short
    while (more := _at_least(counts + 1, sizes, rate) >= POWER).any():
        counts += more
    return counts


def _at_least(counts: Floats, sizes: Floats, rate: float) -> Floats:
    """P(Binomial(size, rate) ≥ count)."""
    inside = np.clip(counts, 1, sizes)
    return np.where(counts == inside, betainc(inside, sizes - inside + 1, rate), counts < 1)
