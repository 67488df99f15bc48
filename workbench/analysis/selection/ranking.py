"""The order of the qualifiers, by the objective's worst-case estimate: crashing cannot make one look better."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.analysis.case_bounds import CaseBounds, Range, case_bounds
from workbench.analysis.selection.rounding import steady
from workbench.records.metrics import MetricSpec
from workbench.records.selection import Objective, Score
from workbench.records.values import Floats, Mask, RunValues
from workbench.stats.quantiles import quantile_estimate


class Place(NamedTuple):
    key: tuple[float, float, float]
    """Lower is better. Equal keys are a tie, which the name then breaks."""
    name: str
    score: Score


def objective_cases(spec: MetricSpec, values: RunValues, objective: Objective) -> CaseBounds:
    # Where a crash counts as a failure and lower is better, the crash must count as true.
    events = frozenset(spec.criteria if objective.minimizes else ())
    return case_bounds(spec, values, events)


def rank(qualifiers: Mapping[str, CaseBounds], objective: Objective) -> list[Place]:
    """Best first, on the cases that are eligible for all of them."""
    if not qualifiers:
        return []
    shared = np.logical_and.reduce([cases.eligible for cases in qualifiers.values()])
    ranked = {name: replace(cases, eligible=shared).eligible_only() for name, cases in qualifiers.items()}
    # A value beyond the range, from any qualifier, shows that the range does not bound what the others missed.
    ends = min(cases.range[0] for cases in ranked.values()), max(cases.range[1] for cases in ranked.values())
    worst = {name: _worst_case(cases, ends, objective.minimizes) for name, cases in ranked.items()}
    unbounded = [cases.observed for name, cases in ranked.items() if not math.isfinite(worst[name])]
    sign = 1 if objective.minimizes else -1

    def place(name: str, cases: CaseBounds) -> Place:
        missing = int(np.count_nonzero(cases.missing))
        key = (0.0, sign * worst[name], 0.0)
        if not math.isfinite(worst[name]):
            among_themselves = sign * _observed(cases, np.logical_and.reduce(unbounded))
            key = (1.0, missing, among_themselves if math.isfinite(among_themselves) else math.inf)
        observed = steady(_observed(cases, cases.observed) if missing else worst[name])
        score = Score(observed=observed, worst_case=steady(worst[name]), n_cases=cases.low.size, n_missing=missing)
        return Place(key, name, score)

    return sorted((place(name, cases) for name, cases in ranked.items()), key=lambda each: (each.key, each.name))


def _worst_case(cases: CaseBounds, ends: Range, minimizes: bool) -> float:
    accepted = None if cases.accepted is None else cases.accepted.low if minimizes else cases.accepted.high
    side, worst = (1, cases.high) if minimizes else (0, cases.low)
    if ends[side] != cases.range[side]:
        worst = np.where(cases.observed, worst, ends[side])
    return _summary(cases.spec, worst, accepted)


def _observed(cases: CaseBounds, among: Mask) -> float:
    return _summary(cases.spec, cases.value[among], cases.accepted.value[among] if cases.accepted else None)


def _summary(spec: MetricSpec, values: Floats, accepted: Floats | None) -> float:
    """NaN if there is none. Sums are exact, so the same values in another order make a true tie."""
    if spec.type == "quantile":
        found = quantile_estimate(values, spec.quantile or 0.5)
        return math.nan if found is None else found
    count = values.size if accepted is None else math.fsum(accepted.data)
    try:
        return math.fsum(values.data) / count if count else math.nan
    except OverflowError:
        return math.nan
