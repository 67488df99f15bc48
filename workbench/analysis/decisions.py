"""The decision and recommendation links: a policy applied to a run. Pure, so a gate can always be derived again."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import asdict, replace

from workbench.analysis.case_bounds import CaseBounds, case_bounds
from workbench.analysis.metrics import estimate_metric, measure
from workbench.analysis.outcomes import event_criteria
from workbench.analysis.plans import plan_for
from workbench.analysis.remedies import judge_remedy, remedy_for
from workbench.analysis.rules import lacks_evidence, verdict
from workbench.analysis.specs import recomputable, spec_named
from workbench.records.digests import digest
from workbench.records.gates import Action, Decision, Gate, JudgeStanding
from workbench.records.metrics import Metric, MetricSpec
from workbench.records.policy import Policy, Rule, State
from workbench.records.runs import Run
from workbench.records.values import RunValues

INCOMPLETE = 5
_EXIT_CODES = {State.FAIL: 1, State.MANUAL_REVIEW: 4, State.INSUFFICIENT_EVIDENCE: 3}
_STRONGEST_FIRST = (1, INCOMPLETE, 4, 3)


def strongest_exit_code(codes: Collection[int]) -> int:
    return next((code for code in _STRONGEST_FIRST if code in codes), 0)


def decide(
    values: RunValues, policy: Policy, judges: Sequence[JudgeStanding] = (), *, level: float | None = None
) -> Gate:
    """The policy's run rules, at its own confidence level unless another is given."""
    decisions = [decide_rule(rule, values, policy, judges, level=level) for rule in policy.run_rules]
    return gate_of([values.run], policy, decisions, judges)


def decide_rule(
    rule: Rule, values: RunValues, policy: Policy, judges: Sequence[JudgeStanding] = (), *, level: float | None = None
) -> Decision:
    level = level or policy.confidence_level
    spec = spec_named(values, rule.metric)
    held = judges_held(spec, values.run, policy, judges)
    if not recomputable(spec, values.run):
        return decision_on(rule, estimate_metric(spec, values, level), None, policy, held)
    bounds = case_bounds(spec, values, events_for(rule, spec, values.run, policy))
    return decision_on(rule, measure(bounds, level), bounds, policy, held)


def events_for(rule: Rule, spec: MetricSpec, run: Run, policy: Policy) -> frozenset[str]:
    """Under a ceiling a crash that counts as a failure is true, even if a floor holds the same criterion."""
    events = event_criteria(run, policy.rules)
    crashes_count = {name for name in spec.criteria if (each := run.evaluator(name)) and each.errors_fail}
    return events | crashes_count if rule.direction == "max" and rule.kind != "observed_count" else events


def judges_held(spec: MetricSpec, run: Run, policy: Policy, judges: Iterable[JudgeStanding]) -> list[JudgeStanding]:
    """The judges behind a metric that may not gate."""
    standings = {each.criterion: each for each in judges}
    held = []
    for evaluator in filter(None, map(run.evaluator, spec.criteria)):
        unknown = JudgeStanding(evaluator.criterion, ("evaluator_not_validated",))
        standing = standings.get(evaluator.criterion, unknown)
        binding = policy.require_validated_evaluators or "evaluator_retired" in standing.holds
        if evaluator.judge and standing.holds and binding:
            held.append(replace(standing, remedy=standing.remedy or judge_remedy(evaluator)))
    return held


def decision_on(
    rule: Rule, metric: Metric, bounds: CaseBounds | None, policy: Policy, held: Sequence[JudgeStanding] = ()
) -> Decision:
    """Any kind of rule on a measured metric or difference. Its cases, if known, give the plan and the remedy."""
    state, reasons = verdict(rule, metric, policy, list(dict.fromkeys(code for each in held for code in each.holds)))
    decision = Decision(
        **asdict(metric),
        rule_id=rule.id,
        state=state,
        reasons=reasons,
        kind=rule.kind,
        direction=rule.direction,
        threshold=rule.threshold,
        max_failures=rule.max_failures,
        margin=rule.margin,
        release_action="BLOCK" if lacks_evidence(rule, metric) else action_for(state, policy),
    )
    remedies = [remedy_for(decision, bounds), *(each.remedy for each in held if set(each.holds) & set(reasons))]
    plan = bounds and plan_for(decision, bounds, metric.confidence_level or policy.confidence_level)
    return replace(decision, plan=plan, remedy=" ".join(dict.fromkeys(filter(None, remedies))) or None)


def action_for(state: State, policy: Policy) -> Action:
    return "BLOCK" if state in policy.block_on else "WARN" if state in policy.warn_on else "ALLOW"


def gate_of(
    runs: Sequence[Run], policy: Policy, decisions: Sequence[Decision], judges: Sequence[JudgeStanding] = ()
) -> Gate:
    """The recommendation for the first run. Only what blocks counts toward the exit code."""
    blocking = [each for each in decisions if each.release_action == "BLOCK"]
    codes = {_EXIT_CODES[each.state] for each in blocking}
    reasons = []
    if policy.block_on_partial_run and any(run.completeness == "PARTIAL" or run.status == "RUNNING" for run in runs):
        codes.add(INCOMPLETE)
        reasons.append("partial_run")
    if any(each.state not in policy.block_on for each in blocking):
        reasons.append("missing_evidence")
    warns = any(each.release_action == "WARN" for each in decisions)
    return Gate(
        id=digest("gate", [[run.run_id for run in runs], policy, decisions, reasons]),
        run_id=runs[0].run_id,
        release_action="BLOCK" if codes else "WARN" if warns else "ALLOW",
        exit_code=strongest_exit_code(codes),
        decisions=tuple(decisions),
        reasons=tuple(reasons),
        policy=policy,
        policy_digest=digest("policy", policy),
        judges=tuple(judges),
    )
