"""Plans for rules on a bounded mean or a paired difference, with or without clusters."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.bounds import Floats, Range, tail_of
from workbench.stats.clusters import cluster_units
from workbench.stats.dirichlet import Units, case_units, lower_bound
from workbench.stats.means import distances_from_ends
from workbench.stats.planning.plans import POWER, Plan, Side, blocked, cap_for, capped
from workbench.stats.roots import find_root
from workbench.stats.special import ndtr, ndtri


class _Hurdle(NamedTuple):
    """A sample, and the bar that its lower bound must clear, both measured from one end of the range."""

    units: Units
    bar: float

    def clearance(self, growth: float, tail: float) -> float:
        """By how many standard errors a sample like this one, `growth` times as large, would clear."""
        totals, sizes, counts, largest = self.units
        cases = float(counts @ sizes)
        error = math.sqrt(counts @ (totals - (counts @ totals) / cases * sizes) ** 2 / growth) / cases
        bound = lower_bound(Units(totals, sizes, counts * growth, largest), tail)
        return (bound - self.bar) / max(error, 1e-9 * abs(self.bar), 1e-100)


def plan_mean(
    low: ArrayLike,
    high: ArrayLike,
    value_range: Range,
    threshold: float,
    level: float,
    *,
    counts: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Plan:
    """The cases at which `mean_bounds`, or `cluster_bounds`, would leave the threshold on one side.

    For paired differences the threshold is zero or the signed margin. Give `counts` or `clusters`, not
    both. The observed distribution is taken as true, and a clustered run grows by whole clusters like
    those seen. Even odds is where that distribution, scaled up, just clears. The 80% figure treats the
    bound's scatter from run to run as normal, so it is approximate.
    """
    return _plan(low, high, value_range, (threshold, threshold), level, counts, clusters)


def plan_equivalence(
    low: ArrayLike,
    high: ArrayLike,
    value_range: Range,
    margin: float,
    level: float,
    *,
    counts: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Plan:
    """As `plan_mean`, for an interval that must lie within ±margin, or wholly beyond one of the two."""
    return _plan(low, high, value_range, (-margin, margin), level, counts, clusters)


def _plan(
    low: ArrayLike,
    high: ArrayLike,
    value_range: Range,
    bars: Range,
    level: float,
    counts: ArrayLike | None,
    clusters: ArrayLike | None,
) -> Plan:
    if counts is not None and clusters is not None:
        raise ValueError("clustered cases are given one by one, without counts")
    lows, highs = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    weights = None if counts is None else np.asarray(counts, dtype=np.float64)
    if weights is not None:
        lows, highs, weights = lows[weights > 0], highs[weights > 0], weights[weights > 0]
    cases = lows.size if weights is None else float(weights.sum())
    if not cases:
        return blocked("missing", cases)
    above_least, below_most = distances_from_ends(lows, highs, value_range)
    side = _side(lows, highs, weights, bars)
    if side is None:
        return blocked("on_threshold" if np.array_equal(lows, highs) else "missing", cases)

    needs: list[tuple[Floats | None, float]] = []
    if side != "below":
        needs.append((above_least, bars[side == "above"] - value_range[0]))
    if side != "above":
        needs.append((below_most, value_range[1] - bars[side == "within"]))
    hurdles = []
    for distances, bar in needs:
        if distances is None:
            return blocked("unbounded", cases, side)
        units = case_units(distances, weights) if clusters is None else cluster_units(distances, clusters)
        hurdles.append(_Hurdle(units, bar))
    return capped(*_cases_to_clear(hurdles, cases, tail_of(level)), side, cases)


def _side(lows: Floats, highs: Floats, weights: Floats | None, bars: Range) -> Side | None:
    """Where the interval of an endless run would lie, or None if it would still touch a bar."""
    least, most = float(np.average(lows, weights=weights)), float(np.average(highs, weights=weights))
    rounding = 1e-12 * float(np.abs(lows[np.isfinite(lows)]).max(initial=0))
    if least > bars[1] + rounding:
        return "above"
    if most < bars[0] - rounding:
        return "below"
    return "within" if bars[0] + rounding < least and most < bars[1] - rounding else None


def _cases_to_clear(hurdles: Sequence[_Hurdle], cases: float, tail: float) -> tuple[int, int]:
    """The cases at which all hurdles are cleared at even odds, and with the planned power."""

    @cache
    def score(log_cases: float) -> float:
        """The chance of clearing them all, as a normal score."""
        each = np.array([hurdle.clearance(math.exp(log_cases) / cases, tail) for hurdle in hurdles])
        if len(each) == 1 or abs(each.min()) > 5:
            return float(each.min())
        return -float(ndtri(min(ndtr(-each).sum(), 1 - 1e-9)))

    within = (0, math.log(2 * cap_for(cases)))
    even_odds = find_root(score, math.log(cases), 1, within=within, tolerance=1e-5)
    likely = find_root(lambda at: score(at) - float(ndtri(POWER)), even_odds, 0.75, within=within, tolerance=1e-5)
    return math.ceil(math.exp(even_odds)), math.ceil(math.exp(likely))
