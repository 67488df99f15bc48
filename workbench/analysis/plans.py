"""How many cases would settle an undecided rule, or why no number would."""

from bisect import bisect_left

import numpy as np

from workbench.analysis import methods
from workbench.analysis.case_bounds import CaseBounds
from workbench.analysis.figures import marks_of
from workbench.analysis.metrics import costs_and_verdicts, rate_counts
from workbench.records.gates import Decision, Plan
from workbench.records.policy import State
from workbench.stats import planning
from workbench.stats.costs import cost_per_accepted_bounds
from workbench.stats.planning.plans import Side, blocked, cap_for

_WAITING_ON_CASES = ("interval_overlaps_", "interval_unbounded", "interval_unavailable")
_OBSTACLES = {
    "on_threshold": "The estimate is exactly on the line, so at these rates no number of cases would settle it.",
    "missing": "At this share of missing cases no number of cases would settle it: measure the missing ones first.",
    "unbounded": "Without that bound, no number of cases would settle it.",
    "beyond_cap": "The estimate is so near the line that settling it would take more than {cap:,} cases.",
}


def plan_for(decision: Decision, bounds: CaseBounds, level: float) -> Plan | None:
    """None unless the width of the interval is all that stands in the way."""
    waiting = all(code.startswith(_WAITING_ON_CASES) for code in decision.reasons)
    if decision.state != State.INSUFFICIENT_EVIDENCE or not waiting or decision.approximate:
        return None
    found = _plan(decision, bounds.eligible_only(), level)
    obstacle = _OBSTACLES[found.obstacle].format(cap=found.cap) if found.obstacle else None
    if found.obstacle == "beyond_cap" and decision.n_missing:
        obstacle = f"{obstacle} Measuring the missing cases would help more."
    return Plan(found.even_odds, found.likely, _toward(decision, found.side), obstacle)


def _toward(decision: Decision, side: Side | None) -> State | None:
    passing = "within" if decision.kind == "equivalence" else "above" if decision.direction == "min" else "below"
    return None if side is None else State.PASS if side == passing else State.FAIL


def _plan(decision: Decision, cases: CaseBounds, level: float) -> planning.Plan:
    mark = marks_of(decision, signed=True)[0]
    if decision.method == methods.EXACT_RATE:
        return planning.plan_rate(*rate_counts(cases), mark, level)
    if decision.method == methods.COST_RATIO:
        return _plan_ratio(decision.estimate, cases, mark, level)
    if cases.spec.type == "quantile":
        return _plan_quantile(decision, cases, mark, level)
    if decision.kind == "equivalence":
        return planning.plan_equivalence(cases.low, cases.high, cases.range, abs(mark), level, clusters=cases.groups)
    if np.isinf(cases.range[1]) and decision.estimate is not None and decision.estimate < mark:
        return blocked("unbounded", cases.low.size, "below")
    return planning.plan_mean(cases.low, cases.high, cases.range, mark, level, clusters=cases.groups)


def _plan_quantile(decision: Decision, cases: CaseBounds, mark: float, level: float) -> planning.Plan:
    def against(line: float, *, maximum: bool) -> planning.Plan:
        known = cases.value[cases.observed]
        return planning.plan_quantile(
            known, decision.n_missing, cases.spec.quantile or 0.5, line, level, maximum=maximum
        )

    if decision.kind != "equivalence":
        # Superiority is strict: a difference of zero is on its failing side.
        return against(mark, maximum=(decision.direction == "max") != (decision.kind == "superiority"))
    floor, ceiling = against(-abs(mark), maximum=True), against(abs(mark), maximum=False)
    if floor.side == "below" or ceiling.side == "above":
        return floor if floor.side == "below" else ceiling
    harder = max(floor, ceiling, key=lambda plan: plan.even_odds or np.inf)
    return harder._replace(side=harder.side and "within")


def _plan_ratio(estimate: float | None, cases: CaseBounds, mark: float, level: float) -> planning.Plan:
    """Even odds only: the least whole number of copies of these cases whose interval would clear."""
    size = cases.low.size
    side: Side = "above" if estimate is None or estimate > mark else "below"
    if side == "below" and np.isinf(cases.range[1]):
        return blocked("unbounded", size, side)
    costs, verdicts = costs_and_verdicts(cases)

    def clears(copies: int) -> bool:
        lower, upper = cost_per_accepted_bounds(
            np.tile(costs, copies), np.tile(verdicts, copies), cases.spec.cap, level
        )
        return (lower or 0) > mark if side == "above" else upper is not None and upper < mark

    copies = range(2, cap_for(size) // size + 1)
    index = bisect_left(copies, True, key=clears)
    if index == len(copies):
        return blocked("missing" if cases.missing.any() else "beyond_cap", size, side)
    return planning.Plan(copies[index] * size, None, side, None, cap_for(size))
