"""A metric, case by case. Intervals, slices, comparisons, selection and case filters all start here."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from workbench.analysis.outcomes import Outcome, repeat_outcomes
from workbench.analysis.specs import recomputable
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator
from workbench.records.values import OK, Floats, Mask, Positions, RunValues

type Range = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
type Numbers = NDArray[Any]
"""Floats; or, for single verdicts and their differences, bytes, which are eight times quicker to pass over."""


@dataclass(frozen=True, kw_only=True)
class CaseBounds:
    """Every array has an entry per case. Only the entries of eligible cases mean anything."""

    spec: MetricSpec
    low: Numbers
    """The least that the average of its repeats could be, with whatever is missing at its worst. May be infinite."""
    high: Numbers
    eligible: Mask
    observed: Mask
    """Eligible, and measured in every repeat."""
    range: Range
    """An end is infinite if none was declared, or if a value lies beyond it."""
    voided: bool = False
    """Whether a value lies beyond the declared range."""
    none_finished: bool = False
    """Whether no case of the run got through all its repeats."""
    failed: Mask | None = None
    """Of a rate: observed cases with a bad repeat."""
    flaky: Mask | None = None
    capped: Mask | None = None
    accepted: CaseBounds | None = None
    """Of cost per accepted task, whose own arrays hold the cost."""
    groups: NDArray[np.int32] | None = None
    time_ordered: bool = False
    repeats: int = 1
    paired: bool = False
    """Whether the values are differences, candidate minus baseline."""

    @cached_property
    def value(self) -> Floats:
        """NaN unless the case is observed."""
        return np.where(self.observed, self.low, np.nan)

    @property
    def missing(self) -> Mask:
        return self.eligible & ~self.observed

    @property
    def excluded(self) -> Mask:
        return ~self.eligible

    def take(self, cases: Mask | Positions) -> Self:
        """Of some cases only, or in another order."""
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        positions = np.flatnonzero(cases) if cases.dtype == np.bool_ else cases
        taken: dict[str, Any] = {name: each[positions] for name, each in found.items() if isinstance(each, np.ndarray)}
        return replace(self, **taken, accepted=self.accepted and self.accepted.take(cases))

    def eligible_only(self) -> Self:
        return self if self.eligible.all() else self.take(self.eligible)


class _Repeats(NamedTuple):
    """A row per case and a column per repeat."""

    low: Numbers
    high: Numbers
    known: Mask
    applies: Mask
    range: Range
    voided: bool = False
    bad: Mask | None = None
    capped: Mask | None = None


def case_bounds(spec: MetricSpec, values: RunValues, events: frozenset[str] = frozenset()) -> CaseBounds:
    """`events` are the criteria whose bad cases are the true ones: see `outcomes.event_criteria`."""
    if spec.type == "cost_per_accepted" and recomputable(spec, values.run):
        return _cost_per_accepted(spec, values)
    evaluators = [each for name in spec.criteria if (each := values.run.evaluator(name))]
    if not evaluators:
        return _per_case(spec, values, _source(values, spec.source or "", spec.range, spec.cap))
    if spec.type == "every_criterion":
        return _per_case(spec, values, _all_of([_criterion(values, each, spec) for each in evaluators]))
    own_events = events if spec.type in ("rate", "mean") else frozenset()
    return _per_case(spec, values, _criterion(values, evaluators[0], spec, own_events))


def fully_recorded(values: RunValues, source: str) -> Mask:
    """The repeats whose number is all of it: not one that failed, nor a count from a trajectory that was cut short."""
    ran: Mask = values.status() == OK
    return ran & (values.array("trait:trajectory_truncated=true") == 0) if source.startswith("agent_") else ran


def _criterion(
    values: RunValues, evaluator: Evaluator, spec: MetricSpec, events: frozenset[str] = frozenset()
) -> _Repeats:
    outcomes = repeat_outcomes(values, evaluator, events)
    applies = outcomes != np.uint8(Outcome.EXCLUDED)
    if evaluator.value_type == "score":
        scores = np.where(outcomes == np.uint8(Outcome.SCORED), values.value(evaluator.criterion), np.nan)
        return _numbers(scores, applies, spec.range or evaluator.score_range or UNBOUNDED, spec.cap)
    bad, good = outcomes == np.uint8(Outcome.FAILED), outcomes == np.uint8(Outcome.PASSED)
    true, false = (bad, good) if evaluator.criterion in events else (good, bad)
    return _Repeats(true.view(np.int8), (~false).view(np.int8), bad | good, applies, (0, 1), bad=bad)


def _all_of(criteria: list[_Repeats]) -> _Repeats:
    """A criterion that does not apply is skipped, and one known failure settles it whatever else is missing."""
    low = np.minimum.reduce([np.where(each.applies, each.low, 1) for each in criteria])
    high = np.minimum.reduce([each.high for each in criteria])
    applies = np.logical_or.reduce([each.applies for each in criteria])
    return _Repeats(low, high, applies & (low == high), applies, (0, 1), bad=high == 0)


def _source(values: RunValues, source: str, declared: Range | None, cap: float | None) -> _Repeats:
    """A failed execution's usage is missing: had it finished, it would have used at least what it recorded."""
    recorded, ran = values.array(source), fully_recorded(values, source)
    repeats = _numbers(recorded, np.ones(ran.shape, np.bool_), declared or (0, math.inf), cap, finished=ran)
    if source == "latency_ms":
        return repeats._replace(low=np.where(repeats.known, repeats.low, repeats.range[0]))
    return repeats


def _numbers(
    numbers: Floats, applies: Mask, declared: Range, cap: float | None, finished: Mask | bool = True
) -> _Repeats:
    least, most = declared
    known, capped = ~np.isnan(numbers) & finished, None
    if cap is not None:
        capped, numbers, least, most = numbers > cap, np.minimum(numbers, cap), min(least, cap), min(most, cap)
    under, over = bool(((numbers < least) & known).any()), bool((numbers > most).any())
    least, most = -math.inf if under else least, math.inf if over else most
    low, high = np.fmax(numbers, least), np.where(known, numbers, most)
    return _Repeats(low, high, known, applies, (least, most), under or over, capped=capped)


def _cost_per_accepted(spec: MetricSpec, values: RunValues) -> CaseBounds:
    accepted = case_bounds(MetricSpec(spec.id, "rate", spec.criteria), values)
    cost = _per_case(spec, values, _source(values, "cost_usd", (0, spec.cap or math.inf), None))
    observed = cost.observed & accepted.observed
    return replace(cost, eligible=accepted.eligible, observed=observed, accepted=accepted)


def _per_case(spec: MetricSpec, values: RunValues, repeats: _Repeats) -> CaseBounds:
    """The case is the unit: its repeats are averaged, and only a missing one is filled."""
    applies, single = repeats.applies, values.run.repeats == 1
    eligible = _any(applies)
    observed = eligible & ~_any(applies & ~repeats.known)

    def combined(numbers: Numbers) -> Numbers:
        if single:
            return numbers[:, 0]
        if spec.type == "every_replicate":
            return np.asarray(numbers.min(axis=1, where=applies, initial=1))
        return np.asarray(numbers.sum(axis=1, where=applies) / np.maximum(applies.sum(axis=1), 1))

    failed = None if repeats.bad is None else observed & _any(repeats.bad & applies)
    return CaseBounds(
        spec=spec,
        low=combined(repeats.low),
        high=combined(repeats.high),
        eligible=eligible,
        observed=observed,
        range=repeats.range,
        voided=repeats.voided,
        none_finished=not observed.any() and not (values.status() == OK).all(axis=1).any(),
        failed=failed,
        flaky=None if single or failed is None or repeats.bad is None else failed & _any(applies & ~repeats.bad),
        capped=None if repeats.capped is None else _any(repeats.capped),
        groups=clusters_of(values),
        time_ordered=values.run.suite.time_ordered,
        repeats=values.run.repeats,
    )


def _any(flags: Mask) -> Mask:
    return flags[:, 0] if flags.shape[1] == 1 else np.asarray(flags.any(axis=1))


def clusters_of(values: RunValues) -> NDArray[np.int32] | None:
    """A case with no group is a cluster of its own."""
    groups = values.groups()
    if groups is None or groups.min(initial=0) >= 0:
        return groups
    return np.where(groups < 0, groups.max() + np.cumsum(groups < 0), groups).astype(np.int32)
