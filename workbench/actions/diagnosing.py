"""Diagnosing a run, once: a finished run's diagnosis is stored, and read back without any statistics."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from workbench.analysis.factors import groups, words
from workbench.analysis.factors.interventions import InterventionTable, table_of
from workbench.analysis.factors.subject import Subject, choose_subject, subjects_of
from workbench.records.conditions import Condition
from workbench.records.diagnosis import CONFUSION, ERROR_GROUP, INPUT_WORD, Diagnosis
from workbench.records.digests import digest
from workbench.records.fields import INPUT_LENGTH, Field
from workbench.records.interventions import Intervention
from workbench.records.runs import Run
from workbench.records.values import ERROR, OK, RunValues
from workbench.store import derived
from workbench.store.attached import find_attached, read_attached
from workbench.store.gates import newest_gate
from workbench.store.runs import read_values
from workbench.store.store import Store

METHOD_VERSION = 1
"""Raised whenever the search or its wording changes, so that what was stored is derived afresh."""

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
    store: Store, run: Run, criterion: str | None = None, within: tuple[Condition, ...] = ()
) -> DiagnosisReport:
    """With conditions `within`, a factor is split: the search covers its cases alone."""
    values = values_with_words(store, run)
    subjects = subjects_of(values, newest_gate(store, run.run_id))
    subject = choose_subject(subjects, criterion)
    return DiagnosisReport(
        run.run_id,
        subject and _diagnosis(store, values, subject, within),
        tuple(CriterionChoice(each.criterion, each.failures) for each in subjects),
        tuple(map(table_of, read_attached(store, Intervention, run.run_id))),
    )


def values_with_words(store: Store, run: Run) -> RunValues:
    """The run's arrays, and three more fields that are made when first read: its words, errors and confusions."""
    values = read_values(store, run)
    makers = {
        ERROR_GROUP: lambda: _kept(store, run, ERROR_GROUP, lambda: _error_field(store, values)),
        CONFUSION: lambda: _kept(store, run, CONFUSION, lambda: _confusion_field(store, values)),
    }
    if INPUT_LENGTH in values.fields:
        makers[INPUT_WORD] = lambda: _kept(store, run, INPUT_WORD, lambda: _word_field(store, run))
    return replace(values, fields=_MoreFields(values.fields, makers))


class _MoreFields(Mapping[str, Field]):
    def __init__(self, stored: Mapping[str, Field], makers: Mapping[str, Callable[[], Field]]) -> None:
        self._stored = stored
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> Field:
        return self._makers[name]() if name in self._makers else self._stored[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers or name in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter([*self._stored, *self._makers])

    def __len__(self) -> int:
        return len(self._stored) + len(self._makers)


def _diagnosis(store: Store, values: RunValues, subject: Subject, within: tuple[Condition, ...]) -> Diagnosis:
    run = values.run
    asked = [subject.evaluator, subject.event, subject.rule, subject.judge_holds, subject.policy.confidence_level]
    record_id = digest("diagnosis", [METHOD_VERSION, _contents(run), asked, subject.policy.block_on, within])
    if stored := find_attached(store, Diagnosis, record_id):
        return stored
    from workbench.analysis.factors.diagnosis import diagnose  # Brings scipy, which a stored diagnosis never needs.

    diagnosis = diagnose(values, subject, record_id, within)
    if run.status != "RUNNING" and not within:
        derived.keep_record(store, diagnosis)
    return diagnosis


def _contents(run: Run) -> list[object]:
    return [run.run_id, run.suite.layout, run.stored_cases, run.status]


def _kept(store: Store, run: Run, name: str, make: Callable[[], Field]) -> Field:
    """Words belong to the suite, so every run of it shares them, even one in progress."""
    of_suite = name == INPUT_WORD
    field_id = digest("field", [METHOD_VERSION, name, run.suite.layout if of_suite else _contents(run)])
    if stored := derived.read_derived_field(store, field_id):
        return stored
    field = make()
    if of_suite or (field.levels and run.status != "RUNNING"):
        derived.keep_derived_field(store, field_id, field)
    return field


def _word_field(store: Store, run: Run) -> Field:
    # Drawn at random, since every tenth case of a generated suite may be the same kind of case.
    drawn = np.random.default_rng(0).choice(run.suite.size, min(run.suite.size, words.SAMPLE_SIZE), replace=False)
    vocabulary = words.vocabulary_of(derived.inputs_at(store, run, np.sort(drawn)))
    return words.word_field(derived.input_batches(store, run), vocabulary)


def _error_field(store: Store, values: RunValues) -> Field:
    run, label = values.run, cache(groups.error_label)
    crashes = derived.system_errors(store, run, np.flatnonzero(values.status() > OK))
    labelled = [(position, label(kind, message)) for position, kind, message in crashes]
    for name in (each.criterion for each in run.evaluators):
        slots = np.flatnonzero((values.state(name) == ERROR) & (values.status() == OK))
        faults = derived.evaluator_errors(store, run, slots, name)
        labelled += [(position, label(f"Evaluator {name}", message)) for position, message in faults]
    return groups.labelled_field(labelled)


def _confusion_field(store: Store, values: RunValues) -> Field:
    wrong = np.zeros(values.status().shape, np.bool_)
    for evaluator in values.run.evaluators:
        if evaluator.value_type == "binary":
            wrong |= values.value(evaluator.criterion) == 0
    labels = cache(groups.confusion_labels)
    answers = derived.short_answers(store, values.run, np.flatnonzero(wrong))
    return groups.labelled_field((position, each) for position, *texts in answers for each in labels(*texts))
