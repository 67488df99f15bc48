"""The interval methods by their stored codes, with what each assumes, in plain words."""

from typing import NamedTuple

EXACT_RATE = "clopper_pearson"
MEAN = "dirichlet_mean"
CLUSTERED_MEAN = "dirichlet_clustered"
QUANTILE = "order_statistics"
COST_RATIO = "betting_ratio"
PAIRED_MEAN = "dirichlet_paired"
PAIRED_CLUSTERED_MEAN = "dirichlet_paired_clustered"
PAIRED_QUANTILE = "order_statistics_paired"
PAIRED_T = "student_t_paired"
UNSUPPORTED = "unsupported"


class Method(NamedTuple):
    name: str
    assumptions: tuple[str, ...] = ()


_CASES = "Cases are independent draws from the population of interest, and their number was fixed beforehand."
_CLUSTERS = (
    "Clusters are independent draws from one population, none larger than the largest seen. "
    "Cases within a cluster may depend on each other in any way."
)
_RANGE = "No value can lie outside the range, which was fixed before the run."
_MISSING = "A missing case may be missing for any reason: each bound puts it at its worst."
_PAIRS = "Cases are paired by id. A pair with one side missing keeps what its known side says."

METHODS = {
    EXACT_RATE: Method("Exact binomial (Clopper-Pearson)", (_CASES, _MISSING)),
    MEAN: Method("Dirichlet interval for a bounded mean", (_CASES, _RANGE, _MISSING)),
    CLUSTERED_MEAN: Method("Dirichlet interval over clusters", (_CLUSTERS, _RANGE, _MISSING)),
    QUANTILE: Method("Order statistics for a quantile", (_CASES, _MISSING)),
    COST_RATIO: Method(
        "Betting interval for a ratio of means",
        (_CASES, "The upper bound holds only if no case can cost more than the declared ceiling.", _MISSING),
    ),
    PAIRED_MEAN: Method("Dirichlet interval for paired differences", (_CASES, _RANGE, _PAIRS)),
    PAIRED_CLUSTERED_MEAN: Method(
        "Dirichlet interval for paired differences over clusters", (_CLUSTERS, _RANGE, _PAIRS)
    ),
    PAIRED_QUANTILE: Method(
        "Order statistics for a quantile of paired differences",
        (_CASES, "It is a quantile of the per-case differences, not the difference of two quantiles.", _MISSING),
    ),
    PAIRED_T: Method(
        "Student's t for paired differences (approximate)",
        (_CASES, "The average difference is close to normal, which one rare, huge value breaks."),
    ),
    UNSUPPORTED: Method("No valid method"),
}


def method_of(code: str) -> Method:
    """A code that is not ours, such as the published engine's `name@1`, is spelled out as it is."""
    return METHODS.get(code) or Method(code.partition("@")[0].replace("_", " ").capitalize())
