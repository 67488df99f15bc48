"""Cost per accepted task: a ratio of two means."""

import math

import numpy as np
from numpy.typing import ArrayLike

from workbench.stats.bounds import Bounds, Floats, tail_of
from workbench.stats.roots import find_root
from workbench.stats.tallies import condense_between, tally

_BETS = np.arange(1, 21) / 21
_BIN_RATIO = 0.02
# The search for a bound spans this many powers of e on each side of a typical cost.
_REACH = 60


def cost_per_accepted_estimate(costs: ArrayLike, accepted: ArrayLike) -> float | None:
    """Total cost over accepted tasks, among cases with neither one NaN. None if none was accepted."""
    spent, passed = np.asarray(costs, dtype=np.float64), np.asarray(accepted, dtype=np.float64)
    known = ~np.isnan(spent + passed)
    return float(spent[known].sum() / passed[known].sum()) if passed[known].any() else None


def cost_per_accepted_bounds(costs: ArrayLike, accepted: ArrayLike, ceiling: float | None, level: float) -> Bounds:
    """An interval for E[cost] / E[accepted], by betting (Waudby-Smith and Ramdas, 2024).

    At the true ratio θ, cost - θ·accepted has mean zero, so a gambler who bets on its sign is unlikely
    to grow rich. The interval holds each θ at which an even mixture of 20 fixed bets does not.

    Assumes independent cases. `accepted` is 0, 1 or a share of repeats. NaN marks a missing cost or
    verdict, and each is filled against each bound. The upper bound needs a `ceiling` on one case's
    cost, fixed beforehand. It is absent without one, if a cost exceeds it, or if too few tasks were
    accepted to rule out that none would be.
    """
    tail = tail_of(level)
    spent, passed = np.asarray(costs, dtype=np.float64), np.asarray(accepted, dtype=np.float64)
    if np.any((spent < 0) | np.isinf(spent) | (passed < 0) | (passed > 1)):
        raise ValueError("a cost is finite and not negative, and `accepted` lies between 0 and 1")
    lower = _lower(np.nan_to_num(spent, nan=0), np.nan_to_num(passed, nan=1), tail)
    if not ceiling or math.isinf(ceiling) or np.any(spent > ceiling):
        return Bounds(lower, None)
    upper = _upper(np.nan_to_num(spent / ceiling, nan=1), np.nan_to_num(passed, nan=0), tail)
    return Bounds(lower, None if upper is None else upper * ceiling)


def _lower(spent: Floats, passed: Floats, tail: float) -> float:
    if not spent.any():
        return 0.0
    typical = float(spent.mean())
    spent, passed, counts = _condensed(spent / typical, passed)

    def shortfall(log_ratio: float) -> float:
        return -math.log(tail) - _log_wealth(spent / math.exp(log_ratio) - passed, counts)

    log_ratio = find_root(shortfall, 0, 0.25, within=(-_REACH, _REACH), tolerance=1e-11)
    return 0.0 if log_ratio == -_REACH else typical * math.exp(log_ratio)


def _upper(spent: Floats, passed: Floats, tail: float) -> float | None:
    """Costs, and the answer, are in units of the ceiling."""
    if not passed.any():
        return None
    spent, passed, counts = _condensed(spent, passed)

    def excess(log_ratio: float) -> float:
        return _log_wealth(math.exp(log_ratio) * passed - spent, counts) + math.log(tail)

    log_ratio = find_root(excess, -1, 0.5, within=(-_REACH, _REACH), tolerance=1e-11)
    return None if log_ratio == _REACH else math.exp(log_ratio)


def _log_wealth(gains: Floats, counts: Floats) -> float:
    """A case's gain on a stake of one is never below -1."""
    each_bet = np.log1p(np.outer(_BETS, gains)) @ counts
    return float(np.logaddexp.reduce(each_bet)) - math.log(len(_BETS))


def _condensed(spent: Floats, passed: Floats) -> tuple[Floats, Floats, Floats]:
    """Costs, verdicts and counts that stand for the cases, with costs in bins of equal ratio."""
    cheapest = spent[spent > 0].min(initial=1)
    edges = np.exp(np.arange(math.log(cheapest), math.log(spent.max(initial=1)), _BIN_RATIO))
    verdicts = np.unique(passed)
    samples = [condense_between(tally(spent[passed == verdict]), edges) for verdict in verdicts]
    return (
        np.concatenate([sample.values for sample in samples]),
        np.repeat(verdicts, [len(sample.values) for sample in samples]),
        np.concatenate([sample.counts for sample in samples]),
    )
