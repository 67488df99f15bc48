"""The one root finder. scipy.optimize takes longer to import than a whole gate takes to run."""

import math
from collections.abc import Callable


def find_root(
    rising: Callable[[float], float],
    guess: float,
    step: float,
    *,
    within: tuple[float, float],
    tolerance: float,
) -> float:
    """Where a function goes from negative to positive, to an absolute tolerance.

    Walks from the guess in doubling steps until the sign changes. Returns the nearer end of
    `within` if it never does. The function may jump, and may be infinite.
    """
    least, most = within
    here = min(max(guess, least), most)
    value = rising(here)
    step = -step if value > 0 else step
    while value != 0:
        there = min(max(here + step, least), most)
        if there == here:
            break
        beyond = rising(there)
        if (beyond > 0) != (value > 0):
            return _narrow(rising, there, beyond, here, value, tolerance)
        here, value, step = there, beyond, 2 * step
    return here


def _narrow(f: Callable[[float], float], a: float, fa: float, b: float, fb: float, tolerance: float) -> float:
    """Chandrupatla's method (1997): inverse quadratic steps where they are safe, else bisection."""
    share = fa / (fa - fb) if math.isfinite(fa - fb) else 0.5
    while fa != 0 and abs(b - a) > (reach := tolerance + 4 * math.ulp(a)):
        least = reach / 2 / abs(b - a)
        x = a + min(max(share, least), 1 - least) * (b - a)
        fx = f(x)
        if (fx > 0) == (fa > 0):
            c, fc = a, fa
        else:
            c, fc, b, fb = b, fb, a, fa
        a, fa = x, fx
        span, rise = (a - b) / (c - b), (fa - fb) / (fc - fb)
        share = 0.5
        if rise * rise < span and (1 - rise) * (1 - rise) < 1 - span:
            share = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    return a if abs(fa) <= abs(fb) else b
