"""Paired differences between two runs, candidate minus baseline, and the policy's comparison rules on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as replace_fields
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from workbench.analysis.case_bounds import CaseBounds
from workbench.analysis.conditions import condition_of_scope, describe, matching
from workbench.analysis.decisions import action_for, decision_on, events_for, gate_of, judges_held
from workbench.analysis.figures import level_text, listed, marks_of
from workbench.analysis.metrics import interval_of, measure
from workbench.analysis.movements import Movement, movement_of
from workbench.analysis.outcomes import event_criteria
from workbench.analysis.pairs import Pairing, paired_bounds
from workbench.analysis.slices import measure_slice, slices_of
from workbench.analysis.specs import all_specs, is_undeclared, recomputable, spec_named
from workbench.records.digests import digest
from workbench.records.errors import UsageError
from workbench.records.gates import Comparison, Decision, Gate, JudgeStanding
from workbench.records.metrics import GLOBAL, Metric, MetricSpec
from workbench.records.policy import Family, Policy, Rule, State
from workbench.records.values import Mask
from workbench.stats.significance import p_value_beyond

# A mean cost with no cap has no valid interval, so the typical case is shown beside it.
_MEDIAN_COST = MetricSpec("median_cost", "quantile", source="cost_usd", quantile=0.5)


class _Decided(NamedTuple):
    rule: Rule
    decision: Decision
    pairs: CaseBounds | None


class _Difference(NamedTuple):
    difference: Metric
    in_slices: list[Metric]
    movement: Movement


class Compared(Comparison, frozen=True, kw_only=True):
    movements: dict[str, Movement]


def compare(
    pairing: Pairing,
    policy: Policy | None = None,
    judges: Sequence[JudgeStanding] = (),
    *,
    criterion: str | None = None,
    slices: bool = False,
) -> Compared:
    """`criterion` narrows the differences that are reported, never the rules. Common cases are never gated."""
    policy = policy or Policy()
    candidate, baseline = pairing.candidate.run, pairing.baseline.run
    specs = [spec for spec in compared_specs(pairing) if criterion in (None, spec.id, *spec.criteria)]
    not_compared = {spec.id: reason for spec in specs if (reason := why_not_compared(spec, pairing))}
    parts = _slice_pairs(pairing) if slices else []
    compared = [spec for spec in specs if spec.id not in not_compared]
    found = {
        each.difference.metric: each
        for alike in _by_source(compared)
        for each in _compare_alike(alike, pairing, policy, parts)
    }
    differences = [found[spec.id].difference for spec in compared]
    slice_differences = [each for spec in compared for each in found[spec.id].in_slices]
    gate = decide_comparison(pairing, policy, judges) if policy.comparison_rules and pairing.whole else None
    return Compared(
        id=digest("comparison", [candidate.run_id, baseline.run_id, differences, slice_differences, gate and gate.id]),
        run_id=candidate.run_id,
        baseline_run_id=baseline.run_id,
        differences=tuple(differences),
        slice_differences=tuple(slice_differences),
        gate=gate,
        not_compared=not_compared,
        common_cases=None if pairing.whole else pairing.size,
        movements={spec.id: found[spec.id].movement for spec in compared},
    )


def compared_specs(pairing: Pairing) -> list[MetricSpec]:
    """The candidate's definitions are applied to both runs. A metric that only the baseline has comes last."""
    specs = {spec.id: spec for spec in all_specs(pairing.candidate)}
    median_declared = any((each.source, each.quantile) == ("cost_usd", 0.5) for each in specs.values())
    if not median_declared and all("cost_usd" in each.series for each in (pairing.candidate, pairing.baseline)):
        specs.setdefault(_MEDIAN_COST.id, _MEDIAN_COST)
    return [*specs.values(), *(spec for spec in all_specs(pairing.baseline) if spec.id not in specs)]


def why_not_compared(spec: MetricSpec, pairing: Pairing) -> str | None:
    sides = {"candidate": pairing.candidate, "baseline": pairing.baseline}
    for side, values in sides.items():
        if lacking := [name for name in spec.criteria if not values.run.evaluator(name)]:
            return f"The {side} did not measure {listed(lacking)}."
        if not spec.criteria and spec.source and spec.source not in values.series:
            return f"The {side} recorded no {spec.source}."
    if spec.type == "cost_per_accepted" or not recomputable(spec, pairing.candidate.run):
        return "It is not an average over cases, so it has no paired difference."
    if not set(spec.criteria) <= {each.criterion for each in pairing.evaluators}:
        return "It is a score in one run, and pass or fail in the other."
    if spec.type == "every_replicate" and pairing.candidate.run.repeats != pairing.baseline.run.repeats:
        return "The runs have different numbers of repeats, so passing them all means different things."
    return None


def changed_evaluators(pairing: Pairing) -> list[str]:
    """The criteria that the two runs measured with different versions of their evaluator."""
    earlier = {each.criterion: each.digest for each in pairing.baseline.run.evaluators}
    return [each.criterion for each in pairing.evaluators if each.digest != earlier[each.criterion]]


def decide_comparison(pairing: Pairing, policy: Policy, judges: Sequence[JudgeStanding] = ()) -> Gate:
    decided = {rule.id: _decide(rule, pairing, policy, judges) for rule in policy.comparison_rules}
    decisions = {rule_id: each.decision for rule_id, each in decided.items()}
    for family in policy.families:
        decisions |= _holm(family, [decided[rule_id] for rule_id in family.rules], policy)
    return gate_of([pairing.candidate.run, pairing.baseline.run], policy, list(decisions.values()), judges)


def _by_source(specs: Sequence[MetricSpec]) -> Iterable[list[MetricSpec]]:
    """The mean and the quantiles of one number have the same pairs, which are worked out once."""
    alike: dict[object, list[MetricSpec]] = {}
    for spec in specs:
        alike.setdefault(spec.id if spec.criteria else (spec.source, spec.range, spec.cap), []).append(spec)
    return alike.values()


def _compare_alike(
    specs: Sequence[MetricSpec], pairing: Pairing, policy: Policy, parts: Sequence[tuple[str, Mask]]
) -> Iterator[_Difference]:
    run, level = pairing.candidate.run, policy.confidence_level
    events = event_criteria(run, policy.rules)
    sides = pairing.sides(specs[0], events)
    shared = (*sides, paired_bounds(*sides))
    for spec in specs:
        now, before, pairs = (replace_fields(each, spec=spec) for each in shared)
        difference = _qualified(measure(pairs, level, approximate=policy.allow_approximate_methods), spec, pairing)
        in_slices = [
            _qualified(measure_slice(pairs.take(members), level, scope, run.min_slice_support), spec, pairing)
            for scope, members in ([] if is_undeclared(spec) or spec == _MEDIAN_COST else parts)
        ]
        yield _Difference(difference, in_slices, movement_of(now, before, difference, policy, events))


def _slice_pairs(pairing: Pairing) -> list[tuple[str, Mask]]:
    """Only slices of the cases themselves: what happened in a case may differ between the runs."""
    values = pairing.candidate
    names = [name for name in values.run.slices if name in values.fields]
    return [(scope, np.isin(pairing.in_candidate, cases, kind="table")) for scope, cases in slices_of(values, names)]


def _qualified(difference: Metric, spec: MetricSpec, pairing: Pairing) -> Metric:
    """A difference that a changed evaluator may have made is shown with that warning, and decides nothing."""
    changed = [name for name in changed_evaluators(pairing) if name in spec.criteria]
    if not changed:
        return difference
    note = f"The evaluator of {listed(changed)} differs between the runs, which may itself make this difference."
    reasons = (*difference.unsupported_reasons, "evaluator_versions_differ")
    return replace(difference, unsupported_reasons=reasons, notes=(note, *difference.notes))


def _decide(rule: Rule, pairing: Pairing, policy: Policy, judges: Sequence[JudgeStanding]) -> _Decided:
    run, level = pairing.candidate.run, policy.confidence_level
    spec = spec_named(pairing.candidate, rule.metric)
    if reason := why_not_compared(spec, pairing):
        metric = Metric(
            metric=spec.id,
            scope=rule.scope,
            unit=spec.unit,
            unsupported_reasons=("unsupported_method",),
            notes=(reason,),
        )
        return _Decided(rule, decision_on(rule, metric, None, policy), None)
    pairs = pairing.differences(spec, events_for(rule, spec, run, policy))
    if rule.scope != GLOBAL:
        pairs = pairs.take(_pairs_in_scope(rule, pairing))
    metric = measure(pairs, level, scope=rule.scope, approximate=policy.allow_approximate_methods)
    if condition := condition_of_scope(rule.scope, run):
        metric = replace(metric, notes=(f"Of the cases where {describe(condition)}.", *metric.notes))
    held = judges_held(spec, run, policy, judges)
    return _Decided(rule, decision_on(rule, _qualified(metric, spec, pairing), pairs, policy, held), pairs)


def _pairs_in_scope(rule: Rule, pairing: Pairing) -> Mask:
    condition = condition_of_scope(rule.scope, pairing.candidate.run)
    if condition is None or condition.field not in pairing.candidate.fields:
        raise UsageError(
            f'Rule "{rule.id}" has the scope {rule.scope}, which is not a field of the cases. A rule\'s slice must '
            "be fixed before the run: write it like slice/metadata.country=PT."
        )
    return matching(pairing.candidate, condition)[pairing.in_candidate]


def _holm(family: Family, members: Sequence[_Decided], policy: Policy) -> dict[str, Decision]:
    """The family's FAILs, clearest first, each decided again at a stricter level until one no longer fails."""
    failing = sorted((each for each in members if each.decision.state == State.FAIL), key=_p_value)
    corrected: dict[str, Decision] = {}
    for index, (rule, decision, pairs) in enumerate(failing):
        if pairs is None or any(each.state != State.FAIL for each in corrected.values()):
            state = State.INSUFFICIENT_EVIDENCE
            reasons = ("family_correction_withheld",)
            corrected[rule.id] = replace(
                decision, state=state, reasons=reasons, release_action=action_for(state, policy)
            )
            continue
        level = 1 - (1 - policy.confidence_level) / (len(family.rules) - index)
        metric = measure(pairs, level, scope=rule.scope, approximate=policy.allow_approximate_methods)
        note = f"Decided at {level_text(level)}, by Holm's correction for the family {family.id}."
        corrected[rule.id] = decision_on(rule, replace(metric, notes=(*decision.notes, note)), pairs, policy)
    return corrected


def _p_value(failed: _Decided) -> float:
    _, decision, pairs = failed
    assert pairs is not None
    cases, marks = pairs.eligible_only(), marks_of(decision, signed=True)
    rose = (decision.estimate or 0) > 0 if decision.kind == "equivalence" else decision.direction == "max"
    side: Literal["above", "below"] = "above" if rose else "below"
    return p_value_beyond(lambda level: interval_of(cases, decision.method, level), marks[-1 if rose else 0], side)
