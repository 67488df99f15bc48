"""Stored labels joined to the answers that they are about, and to a judge's verdicts on those answers.

A label belongs to an answer, not to a run: it holds wherever the same case got the same output.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.records.cases import Case, Measurement, Observation
from workbench.records.digests import digest
from workbench.records.fields import Field
from workbench.records.labels import SERVED_MODEL, Label, question_of
from workbench.records.runs import Evaluator, Run
from workbench.records.validations import Pair
from workbench.store.attached import read_attached
from workbench.store.derived import keep_derived_field, read_derived_field
from workbench.store.labels import read_answers
from workbench.store.runs import find_run, list_runs
from workbench.store.store import Store

_NO_VERDICT = Measurement(status="ERROR")
_RUNS_WORTH_STORING = 5


class Answer(NamedTuple):
    key: str
    case_id: str
    position: int
    repeat: int
    measurements: dict[str, Measurement]


class Labelled(NamedTuple):
    label: Label
    answer_key: str


def answer_key(run: Run, case: Case, observation: Observation) -> str:
    """Equal wherever the same case got the same output."""
    # Imported scores may come without outputs, and then nothing says that two runs gave the same one.
    output = [run.run_id, observation.repeat] if observation.output is None else observation.output
    return digest("answer", [case.id, case.input, case.expected, output])


def person(name: str) -> str:
    """Names that differ only in case or spacing are one person."""
    return " ".join(name.casefold().split())


class Labels:
    """The project's labels, read once for one request or command."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._answers: dict[str, dict[str, list[Answer]]] = defaultdict(dict)

    @cached_property
    def _all(self) -> list[Label]:
        return sorted(read_attached(self.store, Label), key=lambda each: each.labelled_at)

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Newest first."""
        return {run.run_id: run for run in list_runs(self.store)}

    def of_criterion(self, criterion: str) -> list[Label]:
        """Those that can validate, oldest first."""
        found = (each for each in self._all if each.criterion == criterion and each.purpose == "measurement")
        return [each for each in found if each.run_id in self.runs]

    def under_rubric(self, evaluator: Evaluator) -> list[Label]:
        """Those whose labeller was given the question that this judge is given."""
        labels = self.of_criterion(evaluator.criterion)
        asked_alike = {
            run_id
            for run_id in {each.run_id for each in labels}
            if (then := self.runs[run_id].evaluator(evaluator.criterion))
            and question_of(then) == question_of(evaluator)
        }
        return [each for each in labels if each.run_id in asked_alike]

    def current(self, evaluator: Evaluator) -> list[Labelled]:
        """Each person's newest label on each answer, under this judge's rubric."""
        labels = self.under_rubric(evaluator)
        by_run: dict[str, list[str]] = defaultdict(list)
        for label in labels:
            by_run[label.run_id].append(label.case_id)
        keys = {
            (run_id, answer.case_id, answer.repeat): answer.key
            for run_id, case_ids in by_run.items()
            for answer in self.answers(self.runs[run_id], case_ids)
        }
        newest = {
            (key, person(label.labelled_by)): Labelled(label, key)
            for label in labels
            if (key := keys.get((label.run_id, label.case_id, label.repeat)))
        }
        return list(newest.values())

    def pairs(self, run: Run, evaluator: Evaluator, served_model: str | None) -> list[Pair]:
        """The current labels on answers that were put to this very judge, with its verdicts."""
        labelled = self.current(evaluator)
        wanted = {each.answer_key: each.label.case_id for each in labelled}
        verdicts: dict[str, tuple[bool, str | None, str]] = {}
        attempted, by_another_model = set(), set()

        def take_verdicts(other: Run) -> None:
            for answer in self.answers(other, [case_id for key, case_id in wanted.items() if key not in verdicts]):
                found = answer.measurements.get(evaluator.criterion, _NO_VERDICT)
                if found.status == "ERROR":
                    attempted.add(answer.key)
                elif found.status == "OK" and (found.detail or {}).get(SERVED_MODEL) == served_model:
                    verdicts.setdefault(answer.key, (bool(found.value), found.rationale, other.run_id))
                elif found.status == "OK":
                    by_another_model.add(answer.key)

        # The run's own verdicts speak first, then those of the runs that were labelled.
        others, labelled_runs = self._others_with(run, evaluator), {each.label.run_id for each in labelled}
        for other in (run, *(each for each in others if each.run_id in labelled_runs)):
            take_verdicts(other)
        unjudged = {key: case_id for key, case_id in wanted.items() if key not in verdicts}
        for other in self._giving_any(unjudged, [each for each in others if each.run_id not in labelled_runs]):
            take_verdicts(other)
        missing = attempted - by_another_model
        return [
            Pair(label, *verdicts[key]) if key in verdicts else Pair(label, None)
            for label, key in labelled
            if key in verdicts or key in missing
        ]

    def answers(self, run: Run, case_ids: Sequence[str]) -> Iterator[Answer]:
        """What the run answered on those of these cases that it has."""
        known = self._answers[run.run_id]
        if new := list(set(case_ids) - known.keys()):
            # Found again, which refuses a run that is only partly read: a part of the labels could validate a judge.
            run = find_run(self.store, run.run_id)
            known |= {case_id: [] for case_id in new}
            for case, seen in read_answers(self.store, run, new):
                answer = Answer(answer_key(run, case, seen), case.id, seen.position, seen.repeat, seen.measurements)
                known[case.id].append(answer)
        return (answer for case_id in case_ids for answer in known[case_id])

    def _others_with(self, run: Run, evaluator: Evaluator) -> list[Run]:
        return [
            other
            for other in self.runs.values()
            if other.run_id != run.run_id and evaluator.digest in (each.digest for each in other.evaluators)
        ]

    def _giving_any(self, wanted: dict[str, str], runs: list[Run]) -> Iterator[Run]:
        """Those that gave one of these answers, each a key with its case id.

        An old system's answers would be sought in every later run at each gate, so the runs without them are stored.
        """
        if not wanted:
            return
        name = digest("runs without answers", sorted(wanted))
        stored = read_derived_field(self.store, name)
        known, lacking = set(stored.levels if stored else ()), []
        for run in runs:
            if run.run_id in known:
                continue
            if any(each.key in wanted for each in self.answers(run, list(wanted.values()))):
                yield run
            elif run.completeness == "COMPLETE":
                lacking.append(run.run_id)
        if len(lacking) >= _RUNS_WORTH_STORING:
            keep_derived_field(self.store, name, Field("category", np.empty(0, np.int32), (*known, *lacking)))
