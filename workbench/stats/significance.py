"""P-values, and marks that allow for how many were looked at."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.stats.bounds import Bounds, Floats
from workbench.stats.roots import find_root
from workbench.stats.special import gammaln, psi

_SMALLEST_P = 1e-12
_TERMS_AT_ONCE = 64


def fisher_p_values(
    successes: ArrayLike,
    observed: ArrayLike,
    missing: ArrayLike,
    *,
    all_successes: ArrayLike,
    all_observed: ArrayLike,
    all_missing: ArrayLike,
) -> Floats:
    """Fisher's (1935) exact test of each slice against the rest of its run: twice the smaller tail.

    The `all_` counts are the whole run's, the slice included. Assumes independent cases. For each tail,
    missing cases on both sides are filled so as to hide the difference. A slice that is empty, or is the
    whole run, gets 1.
    """
    given = (successes, observed, missing, all_successes, all_observed, all_missing)
    hits, seen, unseen, all_hits, all_seen, all_unseen = np.broadcast_arrays(
        *(np.atleast_1d(np.asarray(count, dtype=np.float64)) for count in given)
    )
    misses, all_misses, unseen_elsewhere = seen - hits, all_seen - all_hits, all_unseen - unseen
    if np.any(np.array([hits, misses, unseen, all_hits - hits, all_misses - misses, unseen_elsewhere]) < 0):
        raise ValueError("a slice's counts must be part of the run's")
    size, cases = seen + unseen, all_seen + all_unseen
    higher = _upper_tail(hits, size, all_hits + unseen_elsewhere, cases)
    lower = _upper_tail(misses, size, all_misses + unseen_elsewhere, cases)
    p_values: Floats = np.minimum(1, 2 * np.minimum(higher, lower))
    return p_values


def _upper_tail(hits: Floats, drawn: Floats, marked: Floats, cases: Floats) -> Floats:
    """Hypergeometric P(X ≥ hits). Up to the mean it is at least a half, and 1 is returned instead."""
    tails = np.ones_like(hits)
    above = hits * cases > drawn * marked
    hits, drawn, marked, cases = hits[above], drawn[above], marked[above], cases[above]
    first = _log_choose(marked, hits) + _log_choose(cases - marked, drawn - hits) - _log_choose(cases, drawn)

    # Each term, relative to the first, follows from the one before; they only fall from here on.
    total, term = np.ones_like(hits), np.ones_like(hits)
    steps = np.arange(_TERMS_AT_ONCE)
    while (live := np.flatnonzero(term > 1e-14 * total)).size:
        x, n, k, population = hits[live, None] + steps, drawn[live, None], marked[live, None], cases[live, None]
        terms = np.cumprod((k - x) * (n - x) / ((x + 1) * (population - k - n + x + 1)), axis=1)
        total[live] += term[live] * terms.sum(axis=1)
        term[live] *= terms[:, -1]
        steps += _TERMS_AT_ONCE
    tails[above] = np.exp(first) * total
    return tails


def _log_choose(n: Floats, k: Floats) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def false_discovery_marks(p_values: ArrayLike, rate: float, *, searched: int = 0) -> NDArray[np.bool_]:
    """Which p-values stand out, by Benjamini and Yekutieli (2001).

    The expected share of false marks is at most `rate` under any dependence, so slices may overlap.
    If the p-values were picked from a wider search, `searched` is the number of hypotheses in it, and
    those left out count as p = 1.
    """
    p = np.asarray(p_values, dtype=np.float64)
    hypotheses = float(max(searched, p.size, 1))
    harmonic = float(psi(hypotheses + 1)) + np.euler_gamma
    ordered = np.sort(p)
    low_enough = ordered[ordered <= np.arange(1, p.size + 1) * rate / (hypotheses * harmonic)]
    return p <= float(low_enough.max(initial=-1))


def p_value_beyond(interval: Callable[[float], Bounds], margin: float, side: Literal["above", "below"]) -> float:
    """One minus the highest level at which `interval(level)` lies wholly on that side of the margin.

    This is the p-value by which Holm's (1979) procedure orders rules, on the two-sided scale of the
    levels. Assumes that the interval widens with the level. It is 1 if no level will do, and never
    less than 1e-12.
    """

    def clearance(log_p: float) -> float:
        lower, upper = interval(1 - math.exp(log_p))
        bound = lower if side == "above" else upper
        # A bound may rest on the margin over many levels, and that is not beyond it.
        if bound is None or bound == margin:
            return -math.inf
        return bound - margin if side == "above" else margin - bound

    least, most = math.log(_SMALLEST_P), -1e-6
    log_p = find_root(clearance, math.log(0.01), 3, within=(least, most), tolerance=1e-6)
    return 1.0 if log_p == most else math.exp(log_p)
