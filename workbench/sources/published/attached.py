"""Their sign-offs, diagnoses, comparisons, labels and registry entries as ours."""

from collections.abc import Callable
from typing import Any

from workbench.records.gates import Comparison, Signoff
from workbench.records.interventions import Intervention, LabelledCase
from workbench.records.labels import Label, RegistryEntry
from workbench.records.metrics import GLOBAL, Metric
from workbench.sources.published import attached_shapes, shapes
from workbench.sources.published.decoding import decode
from workbench.sources.published.gates import gate_of
from workbench.sources.published.metrics import metric_of, spec_of
from workbench.sources.published.source import Source
from workbench.store.writer import Attached


def _signoff(_: Source, key: str, signoff: attached_shapes.Signoff) -> Signoff:
    return Signoff(
        id=key,
        run_id=signoff.run_id,
        gate_id=signoff.gate_key,
        reason=signoff.reason,
        overruled=tuple(each.rule_id for each in signoff.overruled),
        approvals=signoff.approvals,
    )


def _intervention(_: Source, key: str, report: attached_shapes.Diagnosis) -> Intervention:
    return Intervention(
        id=key,
        run_id=report.parent_run_id,
        criterion=report.criterion,
        kind=report.intervention.kind,
        params=report.intervention.params,
        created_at=report.created_at,
        counts=report.counts,
        selected=report.selected,
        excluded={each.reason: each.count for each in report.selection.excluded},
        control_passed=report.control_passed,
        recovered=report.recovered,
        confirmed=report.confirmed,
        missing=report.missing,
        labels_from=report.labels_from,
        cases=tuple(
            LabelledCase(each.scenario_id, each.label, each.reason, each.best_relevant_position)
            for each in report.cases
        ),
        suggestions=report.recommendations,
        child_run_ids=tuple(each.run_id for each in report.child_runs),
    )


def _comparison(source: Source, key: str, comparison: attached_shapes.Comparison) -> Comparison:
    candidate = source.get("runs", comparison.spec.candidate_run_id, shapes.Run)
    specs = [spec_of(each) for each in candidate.metric_specs] if candidate else []
    differences = [metric_of(each, specs) for each in comparison.differences]
    return Comparison(
        id=key,
        run_id=comparison.spec.candidate_run_id,
        baseline_run_id=comparison.spec.baseline_run_id,
        differences=tuple(each for each in differences if each.scope == GLOBAL),
        slice_differences=tuple(each for each in differences if each.scope != GLOBAL),
        gate=gate_of(source, comparison.gate, specs, comparison.differences) if comparison.gate else None,
        created_at=comparison.created_at,
        origin="published",
    )


def _label(source: Source, key: str, label: attached_shapes.Label) -> Label:
    run_id, repeat = _labelled_answer(source, label)
    return Label(
        id=key,
        run_id=run_id,
        case_id=label.scenario_id,
        repeat=repeat,
        criterion=label.criterion,
        passed=label.passed,
        labelled_by=label.labelled_by,
        labelled_at=label.labelled_at,
        note=label.note,
        # A label that names no answer may be about another one than we attach it to.
        purpose=label.purpose if label.execution_id else "review",
    )


def _labelled_answer(source: Source, label: attached_shapes.Label) -> tuple[str, int]:
    def repeat_in(run_id: str | None) -> int | None:
        payload = source.payload("run_cases", f"{run_id}:{label.scenario_id}")
        if payload is None:
            return None
        link = decode(payload, shapes.Link)
        answers = [each.execution_id for each in (link, *link.extra)]
        if not label.execution_id:
            return 0
        return answers.index(label.execution_id) if label.execution_id in answers else None

    sampled = label.measurement_sample_run_id
    if sampled and (repeat := repeat_in(sampled)) is not None:
        return sampled, repeat
    for run_id in source.runs_on(label.suite_digest):
        if (repeat := repeat_in(run_id)) is not None:
            return run_id, repeat
    raise ValueError("no stored run gave the answer that it labels")


def _registry_entry(_: Source, key: str, entry: attached_shapes.RegistryEntry) -> RegistryEntry:
    found = entry.agreement
    if found is None:
        return RegistryEntry(id=key, criterion=entry.criterion, status=entry.status)
    agreement = Metric(
        metric=entry.criterion,
        estimate=found.rate,
        interval=found.interval,
        confidence_level=found.confidence_level,
        n_total=found.n_labelled,
        n_eligible=found.n_compared,
        n_observed=found.n_compared,
        method=found.method,
    )
    return RegistryEntry(id=key, criterion=entry.criterion, status=entry.status, agreement=agreement, kappa=found.kappa)


ATTACHED: dict[str, tuple[type, Callable[[Source, str, Any], Attached]]] = {
    "signoffs": (attached_shapes.Signoff, _signoff),
    "diagnoses": (attached_shapes.Diagnosis, _intervention),
    "comparisons": (attached_shapes.Comparison, _comparison),
    "labels": (attached_shapes.Label, _label),
    "registry_entries": (attached_shapes.RegistryEntry, _registry_entry),
}
"""By their table: the shape of its rows, and their translation."""
