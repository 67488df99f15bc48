"""Deciding a stored run: when it ends, again under another policy, or as a what-if."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from workbench.actions.judges import standings
from workbench.analysis.decisions import decide
from workbench.analysis.metrics import estimate_metrics
from workbench.analysis.outcomes import event_criteria
from workbench.analysis.slices import slice_metrics
from workbench.analysis.specs import all_specs, possible_specs
from workbench.project.policy import POLICY_FILE, check_rules, read_policy
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.gates import Gate
from workbench.records.policy import Policy, Rule
from workbench.records.runs import Run
from workbench.store.gates import add_gate, newest_gate
from workbench.store.runs import read_values
from workbench.store.store import Store


def load_policy(store: Store, policy_file: Path | None, run: Run | None = None) -> Policy | None:
    """The file named, or else the project's own if it has one. With a run, its rules are checked against that."""
    path = policy_file or store.paths.root / POLICY_FILE
    if policy_file is None and not path.exists():
        return None
    return read_policy(path, possible_specs(run.specs) if run else None)


def policy_for(store: Store, policy_file: Path | None, run: Run) -> Policy:
    """As `load_policy`, but a project with no file falls back on the policy that last decided the run."""
    if policy := load_policy(store, policy_file, run):
        return policy
    gate = newest_gate(store, run.run_id)
    if gate and gate.policy:
        return gate.policy
    metric = run.specs[0].id if run.specs else "METRIC"
    raise UsageError(
        f"There is no policy to decide by: {store.paths.root} has no {POLICY_FILE}. Name one with --policy, or "
        f"write it, such as `rules: [{{id: good-enough, metric: {metric}, min: 0.9}}]`."
    )


def conclude_run(store: Store, run: Run, policy: Policy | None) -> tuple[Run, Gate | None]:
    """Store the final header of a run whose observations are stored, with its metrics, slices and gate.

    The caller has set the status and the completeness. There is no gate unless the policy has run rules.
    """
    values = read_values(store, run)
    level = (policy or Policy()).confidence_level
    events = event_criteria(run, policy.rules if policy else ())
    run = replace(run, specs=all_specs(values), metrics=estimate_metrics(values, level, events))
    slices = slice_metrics(values, level, events)
    gate = _stamped(decide(values, policy, standings(store, run, policy))) if policy and policy.run_rules else None
    with store.writer.transaction():
        store.writer.put_run(run, slices)
        if gate:
            add_gate(store, gate)
    return run, gate


def decide_run(store: Store, run: Run, policy: Policy) -> Gate:
    """The gate that the policy would give, without storing it."""
    if not policy.run_rules:
        raise UsageError(
            "The policy has only comparison rules, which `oloproof compare CANDIDATE BASELINE` decides. "
            "To gate one run, add a rule with min, max or max_failures."
        )
    check_rules(policy, possible_specs(run.specs))
    return decide(read_values(store, run), policy, standings(store, run, policy))


def gate_run(store: Store, run: Run, policy: Policy) -> Gate:
    """Decide again from the stored measurements, and keep that as the newest gate.

    A run in progress is decided as a partial one, and nothing is stored: its numbers are still changing.
    """
    gate = _stamped(decide_run(store, run, policy))
    if run.status != "RUNNING":
        add_gate(store, gate)
    return gate


def what_if(store: Store, run: Run, gate: Gate, thresholds: Mapping[str, float], level: float | None = None) -> Gate:
    """The gate with other thresholds, by rule id, or at another level. Exploratory, so nothing is stored."""
    policy = gate.policy or _policy_behind(gate)
    if unknown := thresholds.keys() - {rule.id for rule in policy.run_rules}:
        raise NotFoundError(f'This gate has no rule "{min(unknown)}".')
    if level is not None and not 0.5 <= level < 1:
        raise UsageError(f"A confidence level is at least 0.5 and under 1, such as 0.95; {level:g} is not.")
    rules = tuple(_moved(rule, thresholds.get(rule.id)) for rule in policy.run_rules)
    policy = replace(policy, rules=rules, families=(), confidence_level=level or policy.confidence_level)
    check_rules(policy, possible_specs(run.specs))
    return decide(read_values(store, run), policy, gate.judges or standings(store, run, policy))


def _stamped(gate: Gate) -> Gate:
    return replace(gate, created_at=datetime.now(UTC))


def _moved(rule: Rule, threshold: float | None) -> Rule:
    if threshold is None:
        return rule
    if not math.isfinite(threshold):
        raise UsageError(f'The threshold of rule "{rule.id}" must be a finite number.')
    if rule.kind != "observed_count":
        return replace(rule, threshold=threshold)
    if threshold < 0 or threshold % 1:
        raise UsageError(f'Rule "{rule.id}" counts failures, so its limit is a whole number, 0 or more.')
    return replace(rule, max_failures=int(threshold))


def _policy_behind(gate: Gate) -> Policy:
    """Of a published gate whose policy was not kept: the rules, as far as its decisions record them."""
    rules = tuple(each.recalled_rule for each in gate.decisions)
    if any(rule.threshold is None and rule.max_failures is None for rule in rules):
        raise UsageError("This gate's thresholds were not stored. Decide the run again with `oloproof gate`.")
    levels = [each.confidence_level for each in gate.decisions if each.confidence_level]
    return Policy(rules, levels[0]) if levels else Policy(rules)
