"""Checking what the published engine computed. Its exact rates are ours too; most of its other methods are not."""

from msgspec.structs import replace

from workbench.analysis.decisions import decide, decide_rule
from workbench.analysis.evidence.differences import require_same, same_figures
from workbench.analysis.evidence.provenance import has_cases
from workbench.analysis.methods import EXACT_RATE, METHODS
from workbench.analysis.metrics import estimate_metric
from workbench.analysis.specs import possible_specs, spec_named
from workbench.records.bundles import MismatchError
from workbench.records.gates import Gate
from workbench.records.metrics import GLOBAL, Interval, Metric
from workbench.records.policy import Policy, State
from workbench.records.values import RunValues

_FIGURES = ("n_total", "n_eligible", "n_observed", "n_missing", "estimate", "interval")


def metric_follows(place: str, stated: Metric, values: RunValues) -> bool:
    """Whether our method gives the same figures. Where the method is the same, it must."""
    if not has_cases(stated, values.run):
        if stated.method in METHODS and stated.interval != Interval():
            raise MismatchError(f"{place} names a method of ours, but does not follow from the measurements.")
        return False
    ours = _ours(stated, values)
    if _is_exact_rate(stated) and ours.method == EXACT_RATE:
        require_same(place, _figures(stated), _figures(ours))
    return same_figures(_figures(stated), _figures(ours))


def unchecked_rules(place: str, gate: Gate, values: RunValues) -> list[str]:
    """The rules whose figures and state our methods do not reproduce."""
    rules = {rule.id: rule for rule in gate.policy.run_rules} if gate.policy else {}
    unchecked = []
    for each in gate.decisions:
        where, rule = f"{place}.decisions[{each.rule_id}]", rules.get(each.rule_id)
        if not (gate.policy and rule and has_cases(each, values.run)):
            unchecked.append(each.rule_id)
            continue
        ours = decide_rule(rule, values, gate.policy, gate.judges)
        counts = rule.kind == "observed_count"
        follows = each.n_false == ours.n_false if counts else metric_follows(where, each, values)
        # The engines hold a rule back for different reasons, but they cannot settle it differently.
        if follows and {each.state, ours.state} == {State.PASS, State.FAIL}:
            require_same(f"{where}.state", each.state, ours.state)
        if not (follows and (each.state, each.threshold) == (ours.state, ours.threshold)):
            unchecked.append(each.rule_id)
    return unchecked


def action_follows(gate: Gate, values: RunValues) -> bool:
    ours = our_gate(gate, values)
    return ours is not None and (ours.release_action, ours.exit_code) == (gate.release_action, gate.exit_code)


def our_metrics(values: RunValues) -> tuple[Metric, ...]:
    """The run's metrics by our methods. Those that do not follow from measurements stay as they were stored."""
    return tuple(_ours(each, values) if has_cases(each, values.run) else each for each in values.run.metrics)


def our_gate(gate: Gate, values: RunValues) -> Gate | None:
    """None if its policy was not kept, or asks what we cannot decide."""
    known = {spec.id for spec in possible_specs(values.run.specs)}
    rules = gate.policy.run_rules if gate.policy else ()
    if not (gate.policy and rules) or any(rule.scope != GLOBAL or rule.metric not in known for rule in rules):
        return None
    return replace(decide(values, gate.policy, gate.judges), created_at=gate.created_at)


def _ours(stated: Metric, values: RunValues) -> Metric:
    level = stated.confidence_level or Policy().confidence_level
    return estimate_metric(spec_named(values, stated.metric), values, level)


def _is_exact_rate(metric: Metric) -> bool:
    return metric.method.partition("@")[0] == EXACT_RATE


def _figures(metric: Metric) -> dict[str, object]:
    return {name: getattr(metric, name) for name in _FIGURES}
