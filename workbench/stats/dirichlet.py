"""The numerical core of means, differences and clusters: a quantile under Dirichlet weights.

Nothing is sampled, so no result depends on a seed or on the order of cases. One computation serves
every sample size: there is no switch to an approximation at which a bound could jump.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.stats.bounds import Floats
from workbench.stats.roots import find_root
from workbench.stats.special import betaincinv, erfc, ndtri
from workbench.stats.tallies import condense, tally

_STEP = 1 / 16
_NODES = np.arange(0, 18, _STEP)
_HEIGHTS = np.sinh(_NODES)
_WEIGHTS = np.cosh(_NODES) * np.where(_NODES == 0, _STEP / 2, _STEP)
# From this many units on, the integrand has died away within the first nodes.
_MANY_UNITS, _FIRST_NODES = 60, 96
_LONGEST = 400


class Units(NamedTuple):
    """Independent units: `counts[i]` of them have the non-negative total `totals[i]` over `sizes[i]` cases."""

    totals: Floats
    sizes: Floats
    counts: Floats
    largest: int


def case_units(values: Floats, counts: Floats | None = None) -> Units:
    """Non-negative values, each case a unit of its own."""
    totals, weights = condense(tally(values, counts))
    return Units(totals, np.ones_like(totals), weights, 1)


def lower_bound(units: Units, tail: float) -> float:
    """The `tail` quantile of ΣD·total / ΣD·size, with D flat Dirichlet over the units and one more.

    The extra unit has total 0 and the largest size. With every size 1 this is Gaffke's bound on a mean.
    Counts need not be whole.
    """
    totals, sizes, counts, largest = units
    top = float(np.max(totals / sizes, initial=0))
    if top == 0:
        return 0.0
    totals, sizes, counts = np.append(totals / top, 0), np.append(sizes, largest), np.append(counts, 1)
    full = totals == sizes
    if np.all((sizes == largest) & (full | (totals == 0))):
        return top * float(betaincinv(counts[full].sum(), counts[~full].sum(), tail))

    target = float(ndtri(tail))

    def excess(log_odds: float) -> float:
        chance = _chance_negative(totals - _expit(log_odds) * sizes, counts)
        return float(ndtri(min(max(chance, 1e-300), 1 - 1e-6))) - target

    # In log odds the quantile is close to normal, and a tiny bound keeps its relative precision.
    cases = float(counts @ sizes)
    centre = float(counts @ totals) / cases
    error = math.sqrt(counts @ (totals - centre * sizes) ** 2) / cases / (centre * (1 - centre))
    guess = math.log(centre / (1 - centre)) + target * error
    return top * _expit(find_root(excess, guess, error / 2, within=(-200, 35), tolerance=1e-9 * error))


def _expit(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _chance_negative(terms: Floats, counts: Floats) -> float:
    """P(Σ term·Gamma(count) ≤ 0), by inverting the Laplace transform through its saddlepoint."""
    if len(terms) > _LONGEST:
        # The last term is the extra unit's. It may be the only negative one, so it is kept as it is.
        others = condense(tally(terms[:-1], counts[:-1]))
        terms, counts = np.append(others.values, terms[-1]), np.append(others.counts, counts[-1])
    tilted = _tilt(terms / -terms.min(), counts)
    # The last factor is the pole that turns a density into a distribution function.
    rates, powers = np.append(tilted / (1 + tilted), 1), np.append(counts, 1)
    scale = 1 / math.sqrt(powers @ rates**2)
    nodes = _FIRST_NODES if counts.sum() >= _MANY_UNITS else len(_NODES)
    grid = np.outer(scale * _HEIGHTS[:nodes], rates)
    squares = grid * grid
    size = np.exp(np.log1p(squares) @ powers / -2)
    phase = np.arctan(grid) @ powers
    # Where the phase turns faster than the nodes can follow, the true integral cancels: fade it out.
    turn = scale * _WEIGHTS[:nodes] * np.abs((1 / (1 + squares)) @ (powers * rates))
    fade = erfc((turn - 3.2) / 0.6) / 2
    integral = scale * float(_WEIGHTS[:nodes] @ (size * np.cos(phase) * fade))
    return math.exp(-float(counts @ np.log1p(tilted))) * integral / math.pi


def _tilt(terms: Floats, counts: Floats) -> Floats:
    """Scale terms whose least is -1 to the saddlepoint. Any scale is exact; this one integrates best."""

    def slope(log_odds: float) -> float:
        tilted = _expit(log_odds) * terms
        return -1 - float(counts @ (tilted / (1 + tilted)))

    first, second = float(counts @ terms), float(counts @ terms**2)
    guess = min(max((first + math.sqrt(first * first + 4 * second)) / (2 * second), 1e-300), 0.8)
    log_odds = find_root(slope, math.log(guess / (1 - guess)), 0.2, within=(-600, 30), tolerance=1e-3)
    return _expit(log_odds) * terms
