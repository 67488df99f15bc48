"""Their gates as ours: each state as it was stored, with the numbers and the threshold that it rested on."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import asdict, replace

from workbench.records.gates import Decision, Gate, Plan
from workbench.records.metrics import GLOBAL, Interval, MetricSpec
from workbench.records.policy import Policy, Rule, RuleKind
from workbench.sources.published import shapes
from workbench.sources.published.metrics import metric_of
from workbench.sources.published.source import Source


def gate_of(source: Source, gate: shapes.Gate, specs: Sequence[MetricSpec], known: Sequence[shapes.Metric]) -> Gate:
    """`known` holds the results of the gate's run, or the differences of its comparison."""
    stored = source.get("release_policies", gate.policy_digest, shapes.Policy)
    policy = _policy(stored) if stored else None
    rules = {rule.id: rule for rule in policy.rules} if policy else {}
    more_cases = {each.rule_id: each.more_cases for each in gate.advice}
    decisions = []
    for each in gate.decisions:
        rule = rules.get(each.rule_id) or _rule_in(each)
        numbers = metric_of(_numbers(source, each, known), specs)
        if each.decided_lower is not None or each.decided_upper is not None:
            level = 1 - each.adjusted_level if each.adjusted_level else numbers.confidence_level
            interval = Interval(each.decided_lower, each.decided_upper)
            numbers = replace(numbers, interval=interval, confidence_level=level)
        more = more_cases.get(each.rule_id)
        decisions.append(
            Decision(
                **asdict(numbers),
                rule_id=each.rule_id,
                state=each.state,
                reasons=each.reasons,
                kind=rule.kind,
                direction=rule.direction,
                threshold=rule.threshold,
                max_failures=rule.max_failures,
                margin=rule.margin,
                release_action=each.release_action,
                plan=Plan(even_odds=numbers.n_eligible + more) if more else None,
            )
        )
    return Gate(
        id=gate.gate_key,
        run_id=gate.run_id,
        release_action=gate.release_action,
        exit_code=gate.exit_code,
        decisions=tuple(decisions),
        reasons=gate.reasons,
        policy=policy,
        policy_digest=gate.policy_digest,
        origin="published",
    )


def _numbers(source: Source, decision: shapes.Decision, known: Sequence[shapes.Metric]) -> shapes.Metric:
    """A later gate may rest on another level, or on a corrected rate, than the run's own metrics."""
    scope = decision.scope if decision.scope.startswith("slice/") else GLOBAL
    reference = next((each for each in decision.evidence_refs if each.startswith("metric:")), None)
    for metric in known:
        if (metric.metric, metric.scope) == (decision.metric, scope) and reference in (None, *metric.evidence_refs):
            return metric
    analysis = source.get("analyses", reference.removeprefix("metric:"), shapes.Analysis) if reference else None
    return replace(analysis.metric, metric=decision.metric) if analysis else shapes.Metric(decision.metric, scope)


def _policy(policy: shapes.Policy) -> Policy:
    settings = asdict(policy)
    rules = [*settings.pop("rules"), *settings.pop("comparison_rules")]
    return Policy(rules=tuple(_rule(each) for each in rules if each.kind in get_args(RuleKind.__value__)), **settings)


def _rule(rule: shapes.Rule) -> Rule:
    # A count rule limits false verdicts, so true is the good side, whatever direction they wrote.
    direction = "min" if rule.kind == "observed_count" else rule.direction or "min"
    return Rule(**asdict(replace(rule, direction=direction)))


def _rule_in(decision: shapes.Decision) -> Rule:
    """What newer versions repeat of the rule, for when the policy cannot be read."""
    kind = "observed_count" if decision.max_failures is not None else "interval_threshold"
    if decision.rule_kind in get_args(RuleKind.__value__):
        kind = str(decision.rule_kind)
    limits = decision.direction, decision.threshold, decision.max_failures, decision.margin
    return _rule(shapes.Rule(decision.rule_id, decision.metric, kind, *limits))
