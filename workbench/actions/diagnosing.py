"""Diagnosing a run, once: a finished run's diagnosis is stored, and read back without any statistics."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from workbench.actions.derived_fields import DerivedFields, contents
from workbench.analysis.factors.interventions import InterventionTable, table_of
from workbench.analysis.factors.subject import Subject, choose_subject, subjects_of
from workbench.records.conditions import Condition
from workbench.records.diagnosis import METHOD_VERSION, Diagnosis
from workbench.records.digests import digest
from workbench.records.interventions import Intervention
from workbench.records.runs import Run
from workbench.records.values import RunValues
from workbench.store import derived
from workbench.store.attached import find_attached, read_attached
from workbench.store.gates import newest_gate
from workbench.store.runs import read_values
from workbench.store.store import Store

NO_CRITERIA = "Nothing to diagnose: this run measured no criterion."


class CriterionChoice(Struct, frozen=True):
    criterion: str
    failures: int | None


class DiagnosisReport(Struct, frozen=True):
    run_id: str
    diagnosis: Diagnosis | None
    """None for a run without criteria."""
    criteria: tuple[CriterionChoice, ...]
    interventions: tuple[InterventionTable, ...]

    def document(self) -> dict[str, Any]:
        """What the command prints and the API serves."""
        found = asdict(self.diagnosis) if self.diagnosis else {"answer": NO_CRITERIA, "factors": []}
        return {"run_id": self.run_id, **found, "criteria": self.criteria, "interventions": self.interventions}


def diagnose_run(
    store: Store,
    run: Run,
    criterion: str | None = None,
    within: tuple[Condition, ...] = (),
    better: str | None = None,
    before_work: Callable[[], None] = lambda: None,
) -> DiagnosisReport:
    """With conditions `within`, a factor is split: the search covers its cases alone.

    `better` is `higher` or `lower`, for a score whose direction is not what its rules or its name suggest.
    `before_work` is called only if the diagnosis is not yet stored.
    """
    values = values_with_words(store, run)
    subjects = subjects_of(values, newest_gate(store, run.run_id), better)
    subject = choose_subject(subjects, criterion)
    return DiagnosisReport(
        run.run_id,
        _diagnosis(store, values, subject, within, before_work) if subject else None,
        tuple(CriterionChoice(each.criterion, each.failures) for each in subjects),
        tuple(map(table_of, read_attached(store, Intervention, run.run_id))),
    )


def values_with_words(store: Store, run: Run) -> RunValues:
    """The run's arrays, with every field that a diagnosis can name. Those from its text are made when first read."""
    values = read_values(store, run)
    return replace(values, fields=DerivedFields(store, values))


def _diagnosis(
    store: Store, values: RunValues, subject: Subject, within: tuple[Condition, ...], before_work: Callable[[], None]
) -> Diagnosis:
    run = values.run
    asked = [subject.evaluator, subject.event, subject.rule, subject.judge_holds, subject.policy.confidence_level]
    record_id = digest("diagnosis", [METHOD_VERSION, contents(run), asked, subject.policy.block_on, within])
    if stored := find_attached(store, Diagnosis, record_id):
        return stored
    before_work()
    from workbench.analysis.factors.diagnosis import diagnose  # A stored diagnosis needs no statistics.

    diagnosis = diagnose(values, subject, record_id, within)
    if run.status != "RUNNING" and not within:
        derived.keep_record(store, diagnosis)
    return diagnosis
