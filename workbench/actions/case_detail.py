"""One case: what exactly happened, here and in other runs."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from workbench.actions.derived_fields import events_of
from workbench.analysis.outcomes import Outcome, case_outcomes, repeat_outcomes
from workbench.records.cases import Observation
from workbench.records.errors import NotFoundError
from workbench.records.jsontext import Json, preview
from workbench.records.runs import Run
from workbench.records.values import RunValues, values_of
from workbench.store.cases import CaseRecord, positions_of, read_cases, runs_with_case
from workbench.store.runs import find_run
from workbench.store.store import Store

_OTHER_RUNS = 8


class Verdict(Struct, frozen=True):
    criterion: str
    outcome: str
    value: bool | float | None
    rationale: str | None
    detail: dict[str, Json] | None
    judge: bool
    event: bool
    """Whether true is the bad value."""


class Attempt(Struct, frozen=True):
    """One repeat."""

    outcome: str
    observation: Observation
    verdicts: list[Verdict]


class Elsewhere(Struct, frozen=True):
    run_id: str
    system: str
    version: str | None
    created_at: datetime
    outcome: str
    output: str


class CaseDetail(Struct, frozen=True):
    run_id: str
    case_id: str
    position: int
    outcome: str
    input: Json
    expected: Json
    metadata: dict[str, Json]
    group_id: str | None
    attempts: list[Attempt]
    other_runs: list[Elsewhere]


def read_case(store: Store, run: Run, case_id: str) -> CaseRecord:
    if (position := positions_of(store, run, [case_id]).get(case_id)) is None:
        raise NotFoundError(f'The run has no case "{case_id}". Its Cases page lists and searches those that it has.')
    return next(read_cases(store, run, [position]))


def case_detail(store: Store, run: Run, case_id: str) -> CaseDetail:
    record, events = read_case(store, run, case_id), events_of(store, run)
    return CaseDetail(
        run_id=run.run_id,
        case_id=case_id,
        position=record.position,
        outcome=_outcome(_alone(run, record), events),
        input=record.case.input,
        expected=record.case.expected,
        metadata=record.case.metadata,
        group_id=record.case.group_id,
        attempts=[_attempt(run, record, each, events) for each in record.observations],
        other_runs=_elsewhere(store, run, record),
    )


def _alone(run: Run, record: CaseRecord) -> RunValues:
    """The case as a run of its own, so that its outcome follows the same rules as the list's."""
    observations = [replace(each, position=0, artifacts=()) for each in record.observations]
    bare = replace(record.case, input=None, expected=None, metadata={})
    return values_of(replace(run, suite=replace(run.suite, size=1)), [bare], observations)


def _outcome(values: RunValues, events: frozenset[str]) -> str:
    return Outcome(case_outcomes(values, events)[0]).name.lower()


def _attempt(run: Run, record: CaseRecord, observation: Observation, events: frozenset[str]) -> Attempt:
    values = _alone(replace(run, repeats=1), replace(record, observations=(replace(observation, repeat=0),)))
    verdicts = [
        Verdict(
            criterion=evaluator.criterion,
            outcome=Outcome(repeat_outcomes(values, evaluator, events)[0, 0]).name.lower(),
            value=measured.value,
            rationale=measured.rationale,
            detail=measured.detail,
            judge=evaluator.judge,
            event=evaluator.criterion in events,
        )
        for evaluator in run.evaluators
        if (measured := observation.measurements.get(evaluator.criterion))
    ]
    return Attempt(_outcome(values, events), observation, verdicts)


def _elsewhere(store: Store, run: Run, record: CaseRecord) -> list[Elsewhere]:
    given = next(read_cases(store, run, [record.position], previews=True)).case.input
    found = []
    for run_id, position in runs_with_case(store, record.case.id, _OTHER_RUNS + 1):
        other = find_run(store, run_id, partly_read=True)
        theirs = next(read_cases(store, other, [position], previews=True))
        # Unrelated suites share ids such as "1".
        if run_id != run.run_id and theirs.case.input == given:
            outcome = _outcome(_alone(other, theirs), events_of(store, other))
            output = preview(theirs.observations[0].output) if theirs.observations else ""
            found.append(Elsewhere(run_id, other.system.name, other.system.version, other.created_at, outcome, output))
    return found[:_OTHER_RUNS]
