"""Samples as sorted values with weights, shortened so that a million cases cost as little as a hundred."""

from typing import NamedTuple

import numpy as np

from workbench.stats.bounds import Floats

_SHORT_ENOUGH = 160
_BIN_WIDTH = 0.06  # In interquartile ranges near the median; relative to the distance far from it.


class Tally(NamedTuple):
    """Values in rising order, and the positive weight of each."""

    values: Floats
    counts: Floats


def tally(values: Floats, counts: Floats | None = None) -> Tally:
    """Sort values that each occur once, or as often as `counts` says."""
    if counts is None:
        distinct, occurrences = np.unique(values, return_counts=True)
        return Tally(distinct, occurrences.astype(np.float64))
    distinct, positions = np.unique(values[counts > 0], return_inverse=True)
    return Tally(distinct, np.bincount(positions, counts[counts > 0]).astype(np.float64))


def condense(sample: Tally) -> Tally:
    """About a hundred points that stand for a long sample, in bins that widen away from its median."""
    values, counts = sample
    if len(values) <= _SHORT_ENOUGH:
        return sample
    # Quartiles, because a few huge values must not widen the bins of all the others.
    ranks = np.cumsum(counts)
    below, median, above = values[np.searchsorted(ranks, ranks[-1] * np.array([0.25, 0.5, 0.75]))]
    spread = max(above - below, 1e-9 * (values[-1] - values[0]), np.finfo(np.float64).tiny)
    first, last = np.arcsinh((values[[0, -1]] - median) / spread)
    return condense_between(sample, median + spread * np.sinh(np.arange(first, last, _BIN_WIDTH)))


def condense_between(sample: Tally, edges: Floats) -> Tally:
    """Replace each bin by the two points with its weight and first three moments (Gauss's rule).

    The sum of a smooth function over the sample changes only in the fourth power of the bin width.
    """
    values, counts = sample
    if len(values) <= _SHORT_ENOUGH:
        return sample
    cuts = np.array(sorted({0, len(values), *np.searchsorted(values, edges).tolist()}))
    starts, lengths = cuts[:-1], np.diff(cuts)
    least, most = values[starts], values[cuts[1:] - 1]
    width = np.where(most > least, most - least, 1.0)
    place = (values - np.repeat(least, lengths)) / np.repeat(width, lengths)

    weight = np.add.reduceat(counts, starts)
    mean = np.add.reduceat(counts * place, starts) / weight
    place -= np.repeat(mean, lengths)
    squares = counts * place * place
    variance = np.add.reduceat(squares, starts) / weight
    varied = variance > 0
    lean = np.add.reduceat(squares * place, starts) / weight / np.where(varied, 2 * variance, 1)
    reach = np.sqrt(variance + lean * lean)
    share_below = (1 + lean / np.where(varied, reach, 1)) / 2

    points = np.clip(least + width * (mean + lean + np.array([-reach, reach])), least, most)
    return tally(points.ravel(), (weight * np.array([share_below, 1 - share_below])).ravel())
