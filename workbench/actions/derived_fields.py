"""Fields that take a pass over a run's text to make, so they are made when first read, and then kept."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial

import numpy as np

from workbench.analysis.factors import groups, inputs, words
from workbench.analysis.factors.subject import describes_cases
from workbench.analysis.outcomes import event_criteria
from workbench.records.diagnosis import CONFUSION, ERROR_GROUP, INPUT_WORD, MEASURED, METHOD_VERSION, SAME_INPUT
from workbench.records.digests import digest
from workbench.records.fields import INPUT_LENGTH, Field
from workbench.records.jsontext import Json
from workbench.records.runs import Run
from workbench.records.values import ERROR, OK, RunValues
from workbench.store import bulk, derived
from workbench.store.gates import newest_gate
from workbench.store.store import Store


class DerivedFields(Mapping[str, Field]):
    """A run's stored fields, and `input.KEY`, `input_word`, `same_input`, `measured.NAME`, `error` and `confusion`."""

    def __init__(self, store: Store, values: RunValues) -> None:
        self._store, self._values, self._run = store, values, values.run
        self._made: dict[str, Field] = {}

    def __getitem__(self, name: str) -> Field:
        if name in self._values.fields:
            return self._values.fields[name]
        if name not in self._made:
            self._made[name] = self._kept(name, self._makers[name])
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values.fields or name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter([*self._values.fields, *self._makers])

    def __len__(self) -> int:
        return len(self._values.fields) + len(self._makers)

    @cached_property
    def _makers(self) -> dict[str, Callable[[], Field]]:
        makers: dict[str, Callable[[], Field]] = {
            name: partial(self._input_part, name) for name in self._input_shape.field_names
        }
        if self._input_shape.has_prose:
            makers[INPUT_WORD] = self._words
            makers[SAME_INPUT] = self._same_inputs
        for name in (each.criterion for each in self._run.evaluators if describes_cases(each, self._run)):
            makers[MEASURED + name] = partial(self._measured, name)
        return makers | {ERROR_GROUP: self._errors, CONFUSION: self._confusions}

    def _kept(self, name: str, make: Callable[[], Field]) -> Field:
        """What comes from the inputs belongs to the suite, so all its runs share it, even one in progress."""
        of_suite = name.startswith((inputs.PREFIX, INPUT_WORD, SAME_INPUT))
        source = self._run.suite.layout if of_suite else [contents(self._run), sorted(self._events)]
        field_id = digest("field", [METHOD_VERSION, name, source])
        if stored := derived.read_derived_field(self._store, field_id):
            return stored
        field = make()
        if of_suite or (field.kind == "tags" and self._run.status != "RUNNING"):
            derived.keep_derived_field(self._store, field_id, field)
        return field

    def _drawn_inputs(self, size: int) -> list[Json]:
        # At random, since every tenth case of a generated suite may be the same kind of case.
        drawn = np.random.default_rng(0).choice(self._values.size, min(self._values.size, size), replace=False)
        return bulk.inputs_at(self._store, self._run, np.sort(drawn))

    @cached_property
    def _events(self) -> frozenset[str]:
        return events_of(self._store, self._run)

    @cached_property
    def _input_shape(self) -> inputs.InputShape:
        return inputs.shape_of(self._drawn_inputs(inputs.SAMPLE_SIZE) if INPUT_LENGTH in self._values.fields else [])

    @cached_property
    def _input_parts(self) -> dict[str, Field]:
        return inputs.part_fields(bulk.input_batches(self._store, self._run), self._input_shape)

    def _input_part(self, name: str) -> Field:
        return self._input_parts[name]

    def _words(self) -> Field:
        vocabulary = words.vocabulary_of(self._drawn_inputs(words.SAMPLE_SIZE))
        return words.word_field(bulk.input_batches(self._store, self._run), self._values.size, vocabulary)

    def _same_inputs(self) -> Field:
        return Field("category", bulk.input_numbers(self._store, self._run))

    def _measured(self, criterion: str) -> Field:
        return Field("number", self._values.value(criterion).mean(axis=1))

    def _errors(self) -> Field:
        status, label = self._values.status(), cache(groups.error_label)
        crashes = bulk.system_errors(self._store, self._run, np.flatnonzero(status > OK))
        labelled = [(position, label(kind, message)) for position, kind, message in crashes]
        for name in (each.criterion for each in self._run.evaluators):
            slots = np.flatnonzero((self._values.state(name) == ERROR) & (status == OK))
            faults = bulk.evaluator_errors(self._store, self._run, slots, name)
            labelled += [(position, label(f"Evaluator {name}", message)) for position, message in faults]
        return groups.labelled_field(labelled)

    def _confusions(self) -> Field:
        wrong = np.zeros(self._values.status().shape, np.bool_)
        for evaluator in self._run.evaluators:
            if evaluator.value_type == "binary" and evaluator.criterion not in self._events:
                wrong |= self._values.value(evaluator.criterion) == 0
        labels = cache(groups.confusion_labels)
        answers = bulk.short_answers(self._store, self._run, np.flatnonzero(wrong), groups.LONGEST_LABEL)
        return groups.labelled_field((position, each) for position, *texts in answers for each in labels(*texts))


def events_of(store: Store, run: Run) -> frozenset[str]:
    """The criteria that the run's newest gate holds only by ceilings."""
    gate = newest_gate(store, run.run_id)
    return event_criteria(run, gate.decisions if gate else ())


def contents(run: Run) -> list[object]:
    """What identifies everything that a run has recorded so far."""
    return [run.run_id, run.suite.layout, run.stored_cases, run.status]
