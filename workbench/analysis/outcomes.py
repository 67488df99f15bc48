"""What became of each case. Lists, counts and factors all take it from here, so they agree."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from workbench.records.gates import Decision
from workbench.records.policy import Rule
from workbench.records.runs import Evaluator, Run
from workbench.records.values import ABSENT, ERROR, EXCLUDED, OK, Codes, Mask, RunValues


class Outcome(IntEnum):
    """In rising order of what a reader should see first when a case has several."""

    EXCLUDED = 0
    SCORED = 1
    PASSED = 2
    NOT_RUN = 3
    ERRORED = 4
    FAILED = 5


def event_criteria(run: Run, rules: Iterable[Rule | Decision]) -> frozenset[str]:
    """Criteria held only by ceilings. They count an event, so their bad cases are the true ones."""
    directions: dict[str, set[str]] = {}
    for rule in rules:
        spec = run.spec(rule.metric)
        if spec and spec.type in ("rate", "mean") and spec.criteria and rule.kind != "equivalence":
            directions.setdefault(spec.criteria[0], set()).add(rule.direction)
    return frozenset(criterion for criterion, found in directions.items() if found == {"max"})


def repeat_outcomes(values: RunValues, evaluator: Evaluator, events: frozenset[str] = frozenset()) -> Codes:
    """An Outcome for each repeat of each case on one criterion."""
    key = (evaluator.criterion, evaluator.value_type, evaluator.errors_fail, evaluator.criterion in events)
    if key not in values.worked_out:
        values.worked_out[key] = _repeat_outcomes(values, evaluator, events)
        values.worked_out[key].flags.writeable = False
    return values.worked_out[key]


def _repeat_outcomes(values: RunValues, evaluator: Evaluator, events: frozenset[str]) -> Codes:
    status, state = values.status(), values.state(evaluator.criterion)
    if evaluator.value_type == "binary":
        bad = values.value(evaluator.criterion) == float(evaluator.criterion in events)
        outcomes: Codes = np.uint8(Outcome.PASSED) + bad * np.uint8(Outcome.FAILED - Outcome.PASSED)
    else:
        outcomes = np.full(status.shape, Outcome.SCORED, np.uint8)
    outcomes[state == ABSENT] = Outcome.NOT_RUN
    outcomes[state == ERROR] = Outcome.ERRORED
    outcomes[status > OK] = Outcome.FAILED if evaluator.errors_fail else Outcome.ERRORED
    outcomes[state == EXCLUDED] = Outcome.EXCLUDED
    outcomes[status == ABSENT] = Outcome.NOT_RUN
    return outcomes


def criterion_outcomes(values: RunValues, evaluator: Evaluator, events: frozenset[str] = frozenset()) -> Codes:
    """An Outcome per case. It fails if any repeat does, but one unmeasured repeat makes it missing."""
    repeats = repeat_outcomes(values, evaluator, events)
    if values.run.repeats == 1:
        return repeats[:, 0]
    outcomes: Codes = repeats.max(axis=1)
    for unmeasured in (Outcome.NOT_RUN, Outcome.ERRORED):
        outcomes[(repeats == unmeasured.value).any(axis=1)] = unmeasured
    return outcomes


def case_outcomes(
    values: RunValues, events: frozenset[str] = frozenset(), evaluators: Iterable[Evaluator] | None = None
) -> Codes:
    """An Outcome per case over some criteria, or all. A crash is an error even where one counts it as failing."""
    outcomes = np.zeros(values.size, np.uint8)
    for evaluator in values.run.evaluators if evaluators is None else evaluators:
        np.maximum(outcomes, criterion_outcomes(values, evaluator, events), out=outcomes)
    status = values.status()
    outcomes[(status == ABSENT).all(axis=1)] = Outcome.NOT_RUN
    outcomes[(status > OK).any(axis=1)] = Outcome.ERRORED
    return outcomes


def flaky_cases(values: RunValues, evaluator: Evaluator) -> Mask:
    """Fully measured cases whose repeats disagree on the verdict."""
    repeats = repeat_outcomes(values, evaluator)
    mixed = (repeats == Outcome.PASSED.value).any(axis=1) & (repeats == Outcome.FAILED.value).any(axis=1)
    return np.asarray(mixed & (criterion_outcomes(values, evaluator) == Outcome.FAILED.value))


def count_outcomes(outcomes: Codes) -> dict[str, int]:
    """By the names that URLs and documents use, most pressing first."""
    return {each.name.lower(): int(np.count_nonzero(outcomes == each.value)) for each in reversed(Outcome)}
