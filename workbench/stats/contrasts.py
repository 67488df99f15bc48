"""One-sided tests that some cases have higher values than the others, for searching many such groups."""

import math

import numpy as np
from numpy.typing import NDArray

from workbench.stats.bounds import Floats
from workbench.stats.significance import fisher_p_values
from workbench.stats.special import gammaincc, ndtr

_NO_SKEW = 1e-3


def excess_count_p_value(hits: int, cases: int, other_hits: int, other_cases: int, design: float = 1.0) -> float:
    """Fisher's exact test that the first share is the higher.

    Each count is first divided by the design effect (Rao and Scott, 1992), so that clusters whose cases
    all agree count once each.
    """
    a, b, c, d = (round(count / design) for count in (hits, cases - hits, other_hits, other_cases - other_hits))
    if a * d <= b * c:
        return 1.0
    (both_tails,) = fisher_p_values(a, a + b, 0, all_successes=a + c, all_observed=a + b + c + d, all_missing=0)
    return float(both_tails) / 2 if both_tails < 1 else 1.0


def excess_mean_p_value(values: Floats, inside: NDArray[np.bool_], design: float = 1.0) -> float:
    """The permutation test that the mean inside is the higher.

    The tail is that of a gamma distribution with the exact first three permutation moments (Mielke, Berry
    and Johnson, 1976): a normal tail would be far too thin for rare extreme scores. Skew that would thin
    the tail is ignored.
    """
    total, n = len(values), int(np.count_nonzero(inside))
    if not 0 < n < total or total < 3 or values.min() == values.max():
        return 1.0
    centred = values - values.mean()
    squares = centred * centred
    variance = n * (total - n) / (total - 1) * squares.mean()
    third = n * (total - n) * (total - 2 * n) / ((total - 1) * (total - 2)) * (squares * centred).mean()
    z = (centred * inside).sum() / math.sqrt(variance * design)
    skew = third / variance**1.5 * math.sqrt(design)
    if z <= 0:
        return 1.0
    if skew < _NO_SKEW:
        return float(ndtr(-z))
    shape = 4 / skew**2
    return float(gammaincc(shape, shape + z * math.sqrt(shape)))


def intraclass_correlation(values: Floats, clusters: NDArray[np.int32]) -> float:
    """The correlation between two cases of one cluster, held between 0 and 1."""
    centred = values - values.mean()
    squares = float((centred * centred).sum())
    sizes = np.bincount(clusters).astype(np.float64)
    pairs = float((sizes * (sizes - 1)).sum())
    if not pairs or not squares:
        return 0.0
    products = float((np.bincount(clusters, centred) ** 2).sum()) - squares
    return min(1.0, max(0.0, products / pairs / (squares / len(values))))


def design_effect(values: Floats, inside: NDArray[np.bool_], clusters: NDArray[np.int32], correlation: float) -> float:
    """How many times clustering inflates the variance of the difference between inside and outside.

    The larger of two estimates, and at least 1. Moulton's (1986) holds up with few clusters inside, and the
    sandwich (Liang and Zeger, 1986) does not assume that every cluster is alike.
    """
    share = float(inside.mean())
    if not 0 < share < 1:
        return 1.0
    contrast = inside - share
    spread = len(values) * share * (1 - share)
    moulton = 1 + correlation * (float((np.bincount(clusters, contrast) ** 2).sum()) / spread - 1)
    slope = (contrast * values).sum() / spread
    scores = contrast * (values - values.mean() - slope * contrast)
    independent = float((scores * scores).sum())
    sandwich = float((np.bincount(clusters, scores) ** 2).sum()) / independent if independent else 1.0
    return max(1.0, moulton, sandwich)
