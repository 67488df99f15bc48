"""Which of a run's cases a view holds, and in what order."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from workbench.actions.derived_fields import events_of
from workbench.actions.diagnosing import values_with_words
from workbench.actions.memo import remembered
from workbench.analysis.case_bounds import case_bounds
from workbench.analysis.conditions import SLICE, condition_of_scope, matching
from workbench.analysis.outcomes import (
    Outcome,
    case_outcomes,
    count_outcomes,
    criterion_outcomes,
    flaky_cases,
)
from workbench.analysis.specs import spec_named
from workbench.records.conditions import Condition
from workbench.records.errors import NotFoundError
from workbench.records.interventions import Intervention
from workbench.records.runs import Evaluator, Run
from workbench.records.values import Codes, Floats, Mask, Positions, RunValues
from workbench.store.attached import find_attached
from workbench.store.cases import positions_of
from workbench.store.search import search
from workbench.store.store import Store

OUTCOMES = (*(each.name.lower() for each in reversed(Outcome)), "flaky")
COUNTS = ("eligible", "observed", "missing", "excluded")
METRIC_COUNTS = (*COUNTS, "failed", "flaky")
"""Of one run. A paired difference has only COUNTS."""
_SORT_SOURCES = {"latency": "latency_ms", "cost": "cost_usd"}
SORTS = tuple(sign + name for name in (*_SORT_SOURCES, "outcome") for sign in ("", "-"))


class CaseFilter(Struct, frozen=True, kw_only=True):
    outcome: str = ""
    criterion: str = ""
    """The outcome is then that of this criterion alone."""
    metric: str = ""
    count: str = ""
    """With `metric`: one of METRIC_COUNTS."""
    slice: str = ""
    """NAME=VALUE."""
    conditions: tuple[Condition, ...] = ()
    intervention: str = ""
    label: str = ""
    ran: bool = False
    """Whether to leave out the cases that have not run."""
    q: str = ""
    sort: str = ""


@dataclass(frozen=True)
class Matches:
    values: RunValues
    events: frozenset[str]
    outcomes: Codes
    """Of every case in the run."""
    counts: dict[str, int]
    """By outcome, among the cases that the rest of the filter lets through."""
    positions: Positions
    """In suite order."""
    keys: Floats | None
    """What they are sorted by, if anything."""

    def window(self, rows: slice) -> Positions:
        """Some rows of the sorted list, without sorting the rest. Ties keep the suite's order."""
        if self.keys is None or rows.start >= rows.stop:
            return self.positions[rows]
        first, last = np.partition(self.keys, (rows.start, rows.stop - 1))[[rows.start, rows.stop - 1]]
        near = np.flatnonzero((self.keys >= first) & (self.keys <= last))
        skipped = int(np.count_nonzero(self.keys < first))
        return self.positions[
            near[np.argsort(self.keys[near], kind="stable")][rows.start - skipped : rows.stop - skipped]
        ]

    def row_of(self, position: int) -> int | None:
        index = int(np.searchsorted(self.positions, position))
        if index == len(self.positions) or self.positions[index] != position:
            return None
        if self.keys is None:
            return index
        own = self.keys[index]
        return int(np.count_nonzero(self.keys < own) + np.count_nonzero(self.keys[:index] == own))


def match_cases(store: Store, run: Run, wanted: CaseFilter) -> Matches:
    values = values_with_words(store, run)
    events = events_of(store, run)
    evaluators = [evaluator_named(run, wanted.criterion)] if wanted.criterion else list(run.evaluators)
    outcomes = outcomes_of(values, events, evaluators[0] if wanted.criterion else None)
    chosen = _narrowed(store, values, events, wanted)
    counts = count_outcomes(outcomes[chosen])
    flaky = np.zeros(values.size, np.bool_)
    if run.repeats > 1:
        for evaluator in evaluators:
            flaky |= flaky_cases(values, evaluator)
        counts["flaky"] = int(np.count_nonzero(flaky & chosen))
    if wanted.outcome:
        chosen &= flaky if wanted.outcome == "flaky" else outcomes == Outcome[wanted.outcome.upper()].value
    positions = np.flatnonzero(chosen)
    return Matches(values, events, outcomes, counts, positions, _sort_keys(values, outcomes, positions, wanted.sort))


def outcomes_of(values: RunValues, events: frozenset[str], evaluator: Evaluator | None = None) -> Codes:
    """On one criterion, or on all."""
    return remembered(
        values.run,
        ("outcomes", events, evaluator and evaluator.criterion),
        lambda: criterion_outcomes(values, evaluator, events) if evaluator else case_outcomes(values, events),
    )


def evaluator_named(run: Run, criterion: str) -> Evaluator:
    if evaluator := run.evaluator(criterion):
        return evaluator
    known = ", ".join(each.criterion for each in run.evaluators) or "none"
    raise NotFoundError(f'The run has no criterion "{criterion}". Its criteria are: {known}.')


def _usage_per_case(values: RunValues, source: str, positions: Positions) -> Floats:
    """Averaged over the repeats that recorded it."""
    numbers = values.array(source)[positions]
    if values.run.repeats == 1:
        return np.asarray(numbers[:, 0])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(numbers, axis=1) / np.count_nonzero(~np.isnan(numbers), axis=1))


def _narrowed(store: Store, values: RunValues, events: frozenset[str], wanted: CaseFilter) -> Mask:
    run = values.run
    chosen = np.ones(values.size, np.bool_)
    in_slice = condition_of_scope(SLICE + wanted.slice, run) if wanted.slice else None
    for condition in filter(None, (in_slice, *wanted.conditions)):
        chosen &= matching(values, condition)
    if wanted.metric and wanted.count:
        cases = case_bounds(spec_named(values, wanted.metric), values, events)
        counted = getattr(cases, wanted.count)
        chosen &= False if counted is None else counted
    if wanted.intervention:
        chosen &= _labelled(store, run, wanted.intervention, wanted.label)
    if wanted.ran:
        chosen &= values.status().any(axis=1)
    if wanted.q:
        chosen &= remembered(run, ("search", wanted.q), lambda: search(store, run, wanted.q))
    return chosen


def _labelled(store: Store, run: Run, intervention_id: str, label: str) -> Mask:
    intervention = find_attached(store, Intervention, intervention_id)
    if intervention is None or intervention.run_id != run.run_id:
        raise NotFoundError("The run has no such intervention. Its Diagnosis page lists those that it has.")
    ids = [each.case_id for each in intervention.cases if label in ("", each.label)]
    chosen = np.zeros(run.suite.size, np.bool_)
    chosen[list(positions_of(store, run, ids).values())] = True
    return chosen


def _sort_keys(values: RunValues, outcomes: Codes, positions: Positions, sort: str) -> Floats | None:
    if not sort:
        return None
    source = _SORT_SOURCES.get(sort.lstrip("-"))
    keys = _usage_per_case(values, source, positions) if source else outcomes[positions].astype(np.float64)
    # An unknown value sorts last either way.
    return np.where(np.isnan(keys), np.inf, -keys if sort.startswith("-") else keys)
