"""Whether the winner is really ahead of the runner-up: a second answer, which never changes the first."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.analysis.case_bounds import UNBOUNDED, CaseBounds
from workbench.analysis.decisions import decision_on
from workbench.analysis.figures import estimate_text, interval_text
from workbench.analysis.metrics import measure
from workbench.analysis.pairs import paired_bounds
from workbench.analysis.selection.rounding import steadied
from workbench.analysis.selection.wording import limit_line, objective_name
from workbench.analysis.sentences import next_step_text, reason_text
from workbench.records.gates import Decision, JudgeStanding
from workbench.records.metrics import Interval, Metric
from workbench.records.policy import Policy, Rule, State
from workbench.records.selection import Lead, Objective


class Contest(NamedTuple):
    winner: str
    runner_up: str
    winner_cases: CaseBounds
    runner_up_cases: CaseBounds
    tie: bool
    held: Sequence[JudgeStanding]
    """The judges behind the objective that may not gate, and so cannot establish a lead either."""


def decide_lead(contest: Contest, objective: Objective, policy: Policy, level: float) -> Lead:
    # Subtracted in the order that makes a positive difference favour the winner.
    larger, smaller = contest.winner_cases, contest.runner_up_cases
    if objective.minimizes:
        larger, smaller = smaller, larger
    pairs = paired_bounds(larger, smaller)
    if pairs.voided:
        pairs = dataclasses.replace(pairs, range=UNBOUNDED)
    paired = pairs.spec.type not in ("quantile", "cost_per_accepted")
    if paired:
        metric = measure(pairs, level, approximate=policy.allow_approximate_methods)
    else:
        metric = _gap(measure(larger, level), measure(smaller, level), pairs)
    rule = Rule("lead", objective.metric, "superiority")
    decision = steadied(decision_on(rule, metric, pairs if paired else None, policy, contest.held))
    unlimited = paired and pairs.range == UNBOUNDED and not pairs.voided
    lead = Lead(
        established=decision.state == State.PASS and not contest.tie,
        decision=replace(decision, release_action=None, remedy=_remedy(decision, larger, smaller, contest.held)),
        basis="paired" if paired else "own_intervals",
        tie=contest.tie,
        typical=_typical(pairs, level) if unlimited else None,
    )
    return replace(lead, sentences=_sentences(lead, contest, objective))


def _gap(larger: Metric, smaller: Metric, pairs: CaseBounds) -> Metric:
    """The room between two intervals: its lower bound is above zero just when they do not overlap."""

    def minus(first: float | None, second: float | None) -> float | None:
        return None if first is None or second is None else first - second

    eligible, observed = int(pairs.eligible.sum()), int(pairs.observed.sum())
    return replace(
        larger,
        estimate=minus(larger.estimate, smaller.estimate),
        interval=Interval(
            minus(larger.interval.lower, smaller.interval.upper), minus(larger.interval.upper, smaller.interval.lower)
        ),
        n_eligible=eligible,
        n_observed=observed,
        n_missing=eligible - observed,
        notes=(),
    )


def _typical(pairs: CaseBounds, level: float) -> Metric:
    median = replace(pairs.spec, type="quantile", quantile=0.5)
    # A case's average over its repeats is one value, so the median over cases is still exact.
    return steadied(measure(dataclasses.replace(pairs, spec=median, repeats=1), level))


def _remedy(decision: Decision, larger: CaseBounds, smaller: CaseBounds, held: Sequence[JudgeStanding]) -> str | None:
    """The usual remedies speak of oloproof.yaml, but an objective's limits are set in select.yaml."""
    spec = larger.spec
    if decision.state in (State.PASS, State.FAIL) or spec.type == "quantile":
        return decision.remedy
    if larger.voided or smaller.voided:
        limit = "cap" if spec.type == "cost_per_accepted" else "range"
        return f"A value lies beyond the {limit}, which voids the bound. Widen the {limit} to all that is possible."
    open_ended = UNBOUNDED[1] in larger.range or UNBOUNDED[0] in larger.range
    if open_ended and "unsupported_dependence_structure" not in decision.reasons:
        return " ".join([limit_line(spec), *(each.remedy for each in held if each.remedy)])
    return decision.remedy


def _sentences(lead: Lead, contest: Contest, objective: Objective) -> tuple[str, ...]:
    decision, winner, runner_up = lead.decision, contest.winner, contest.runner_up
    name = objective_name(objective, contest.winner_cases.spec)
    if lead.tie:
        found = [f"{winner} and {runner_up} tie on {name}, so the name that sorts first was taken."]
    elif decision.estimate is None:
        found = [f"No case has a value of {name} for both {winner} and {runner_up}."]
    else:
        size = estimate_text(decision, signed=True).lstrip("+−")
        way = "lower" if (decision.estimate >= 0) == objective.minimizes else "higher"
        gap = f"{name} is {size} {way} for {winner} than for {runner_up}"
        apart = f"The {gap}. That counts as a lead only if their own intervals do not overlap."
        found = [f"Paired case by case, {gap} on average." if lead.basis == "paired" else apart]
    if lead.typical and not decision.approximate:
        found.append(
            "With no limit on one case's value, the mean is ranked but no lead in it can be established: "
            "one rare, huge value that these cases missed could reverse it."
        )
    elif decision.reasons == ("interval_overlaps_zero",):
        found.append(f"The interval, {interval_text(decision, signed=True)}, includes zero: either could be ahead.")
    elif not lead.tie:
        found.append(reason_text(decision))
    if decision.approximate and decision.interval != Interval():
        found.append("This is an approximate t interval, which one rare, huge value would break.")
    if lead.typical and lead.typical.estimate is not None:
        found.append(_typical_text(lead.typical, contest, objective))
    return tuple(filter(None, [*found, "" if lead.tie else next_step_text(decision)]))


def _typical_text(typical: Metric, contest: Contest, objective: Objective) -> str:
    better = "cheaper" if typical.unit == "usd" and objective.minimizes else "better"
    lower, upper = typical.interval.lower, typical.interval.upper
    finding = "Neither is shown to be"
    if lower is not None and lower > 0:
        finding = f"{contest.winner} is"
    elif upper is not None and upper < 0:
        finding = f"{contest.runner_up} is"
    return (
        f"{finding} {better} on a typical case: the median lead is {estimate_text(typical, signed=True)} "
        f"({interval_text(typical, signed=True)})."
    )
