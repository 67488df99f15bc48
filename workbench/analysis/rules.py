"""One rule against one metric: its state, and the codes of its reasons."""

import math
from collections.abc import Sequence

from workbench.records.metrics import Metric
from workbench.records.policy import Policy, Rule, State

type Verdict = tuple[State, tuple[str, ...]]


def verdict(rule: Rule, metric: Metric, policy: Policy, holds: Sequence[str] = ()) -> Verdict:
    """Three tiers: where more cases would not help; where the bounds may not be read yet; the rule itself.

    `holds` are the codes that keep the metric's judges from gating.
    """
    if reasons := _needs_review(rule, metric, policy, holds):
        return State.MANUAL_REVIEW, reasons
    if reasons := _not_ready(rule, metric, holds):
        return State.INSUFFICIENT_EVIDENCE, reasons
    state, reason = _count(rule, metric) if rule.kind == "observed_count" else _read_bounds(rule, metric)
    return state, (reason,)


def lacks_evidence(rule: Rule, metric: Metric) -> bool:
    """Such a rule blocks under any policy."""
    return metric.n_observed == 0 or _too_much_missing(rule, metric)


def _too_much_missing(rule: Rule, metric: Metric) -> bool:
    if rule.max_missing_fraction is None or rule.kind == "observed_count" or not metric.n_eligible:
        return False
    return metric.n_missing / metric.n_eligible > rule.max_missing_fraction


def _needs_review(rule: Rule, metric: Metric, policy: Policy, holds: Sequence[str]) -> tuple[str, ...]:
    reasons = ["policy_requires_review"] if rule.requires_manual_review else []
    if rule.kind == "observed_count":
        reasons += ["unsupported_method"] if metric.n_false is None else []
    else:
        reasons += metric.unsupported_reasons
        if metric.approximate and not policy.allow_approximate_methods:
            reasons.append("approximate_method_not_permitted")
    return (*reasons, *(code for code in holds if code == "evaluator_retired"))


def _not_ready(rule: Rule, metric: Metric, holds: Sequence[str]) -> tuple[str, ...]:
    no_bounds = metric.interval.lower is None and metric.interval.upper is None
    found = {
        "no_observations": metric.n_observed == 0,
        "missingness_exceeds_policy": _too_much_missing(rule, metric),
        **dict.fromkeys(holds, True),
        "interval_unavailable": no_bounds and rule.kind != "observed_count",
        "insufficient_support": metric.n_eligible < (rule.min_support or 0),
    }
    return tuple(code for code, applies in found.items() if applies)


def _count(rule: Rule, metric: Metric) -> tuple[State, str]:
    failures, limit = metric.n_false or 0, rule.max_failures or 0
    if failures > limit:
        return State.FAIL, "observed_failures_exceed_limit"
    if failures + metric.n_missing <= limit:
        return State.PASS, "observed_failures_within_limit"
    return State.INSUFFICIENT_EVIDENCE, "missing_could_change_outcome"


def _read_bounds(rule: Rule, metric: Metric) -> tuple[State, str]:
    lower = -math.inf if metric.interval.lower is None else metric.interval.lower
    upper = math.inf if metric.interval.upper is None else metric.interval.upper
    passing, failing, undecided = _tests(rule, lower, upper)
    for state, (holds, reason) in ((State.PASS, passing), (State.FAIL, failing)):
        if holds:
            return state, reason
    open_ended = math.isinf(upper - lower) and rule.kind != "equivalence"
    return State.INSUFFICIENT_EVIDENCE, "interval_unbounded" if open_ended else undecided


def _tests(rule: Rule, lower: float, upper: float) -> tuple[tuple[bool, str], tuple[bool, str], str]:
    """Whether the rule passes and whether it fails, each with its reason; and the reason if neither."""
    margin, threshold = rule.margin or 0.0, rule.threshold or 0.0
    worst, best = (lower, upper) if rule.direction == "min" else (-upper, -lower)
    match rule.kind, rule.direction:
        case "superiority", _:
            return (worst > 0, "difference_above_zero"), (best <= 0, "difference_below_zero"), "interval_overlaps_zero"
        case "non_inferiority", _:
            return (
                (worst >= -margin, "lower_bound_above_margin"),
                (best < -margin, "upper_bound_below_margin"),
                "interval_overlaps_margin",
            )
        case "equivalence", _:
            return (
                (-margin < lower and upper < margin, "interval_within_margins"),
                (upper <= -margin or lower >= margin, "interval_outside_margins"),
                "interval_overlaps_margins",
            )
        case _, "min":
            return (
                (lower >= threshold, "lower_bound_meets_minimum"),
                (upper < threshold, "upper_bound_below_minimum"),
                "interval_overlaps_threshold",
            )
    return (
        (upper <= threshold, "upper_bound_meets_maximum"),
        (lower > threshold, "lower_bound_above_maximum"),
        "interval_overlaps_threshold",
    )
