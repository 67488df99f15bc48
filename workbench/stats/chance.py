"""Evidence that a judge reads the answer at all, valid however often it is looked at."""

import math

from workbench.stats.special import betainc, betaln, xlogy


def log_evidence_against_chance(both_pass: float, both_fail: float, judge_only: float, human_only: float) -> float:
    """The log of an e-process against "the judge passes at some fixed rate, whatever people say".

    The numerator averages the verdicts' likelihood over judges that are right more than half the time on
    passes and on failures alike; the denominator is that of the best-fitting blind judge (Wasserman, Ramdas
    and Balakrishnan, 2020). By Ville's inequality a blind judge *ever* reaches k with probability at most 1/k.
    Counts may be fractions of a case.
    """
    passes, fails = both_pass + judge_only, both_fail + human_only
    if not passes + fails:
        return 0.0
    blind = xlogy(passes, passes / (passes + fails)) + xlogy(fails, fails / (passes + fails))
    return _log_mixture(both_pass, human_only) + _log_mixture(both_fail, judge_only) - float(blind)


def _log_mixture(right: float, wrong: float) -> float:
    """The mean of p^right (1 - p)^wrong over p from one half to one."""
    above_half = float(betainc(wrong + 1, right + 1, 0.5))
    return math.log(2 * above_half) + float(betaln(right + 1, wrong + 1)) if above_half else -math.inf
