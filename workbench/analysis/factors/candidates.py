"""The conditions that a field offers. They are set without looking at outcomes, then given a quick score."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from itertools import pairwise

import numpy as np

from workbench.analysis.conditions import range_value
from workbench.analysis.factors.sample import Sample
from workbench.records.conditions import Condition
from workbench.records.fields import Field
from workbench.records.jsontext import as_label
from workbench.records.values import Floats

_FEW_NUMBERS = 12
_LONGEST_NUMBER = 8
_DECILES = np.arange(1, 10) / 10
_TAILS = {400: (0.05, 0.95), 2000: (0.01, 0.99)}
"""Further cuts, by the number of cases from which they are made."""


@dataclass(frozen=True)
class Candidate:
    condition: Condition
    z: float


def candidates_of(name: str, field: Field, sample: Sample) -> list[Candidate]:
    """Every condition on the field that leaves enough cases on both sides, the worst-looking first."""
    value_at, cases, totals = _ranges(field, sample) if field.kind == "number" else _levels(field, sample)
    usable = np.flatnonzero((cases >= sample.least_cases) & (sample.size - cases >= sample.least_cases))
    z = sample.z_scores(cases, totals, sample.size, sample.total)
    usable = usable[np.argsort(-z[usable], kind="stable")]
    return [Candidate(Condition(name, value_at(index)), float(z[index])) for index in usable.tolist()]


def _levels(field: Field, sample: Sample) -> tuple[Callable[[int], str], Floats, Floats]:
    cases, totals = field.totals(sample.observed, sample.failed if sample.binary else sample.badness)
    return field.levels.__getitem__, cases, totals


def _ranges(field: Field, sample: Sample) -> tuple[Callable[[int], str], Floats, Floats]:
    """Every run of neighbouring bins."""
    known = sample.observed & np.isfinite(field.data)
    numbers = field.data[known]
    ordered = np.sort(numbers)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    few = len(distinct) <= _FEW_NUMBERS
    cuts = np.array([_shortest_between(*pair) for pair in pairwise(distinct)]) if few else _round_cuts(ordered)
    bins = np.zeros(len(numbers), np.uint8)
    for cut in cuts:
        bins += numbers >= cut
    count = len(cuts) + 1
    spans = [(first, last) for first in range(count) for last in range(first + 1, count + 1)]
    starts, ends = np.array(spans).T
    edges = [None, *cuts.tolist(), None]

    def value_at(index: int) -> str:
        first, last = spans[index]
        if few and last == first + 1 and len(label := as_label(float(distinct[first]))) <= _LONGEST_NUMBER:
            return label
        # The whole range matters where only some cases have the number at all.
        return range_value(np.floor(ordered[0]) if (first, last) == (0, count) else edges[first], edges[last])

    cases, totals = (
        np.append(0.0, np.cumsum(np.bincount(bins, weights, count))) for weights in (None, sample.badness[known])
    )
    return value_at, cases[ends] - cases[starts], totals[ends] - totals[starts]


def _round_cuts(ordered: Floats) -> Floats:
    """Cuts at the deciles and in the tails, each with as few digits as leave it near its place."""
    size = len(ordered)
    shares = [*_DECILES, *(share for least, tails in _TAILS.items() if size >= least for share in tails)]
    cuts = set()
    for share in shares:
        exact = ordered[int(share * size)]
        place, slack = np.searchsorted(ordered, exact), 0.1 * min(share, 1 - share, 0.2) * size
        rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 4))
        near = (cut for cut in rounded if abs(np.searchsorted(ordered, cut) - place) <= slack)
        if place:
            cuts.add(next(near, _shortest_between(ordered[place - 1], exact)))
    return np.array(sorted(cut for cut in cuts if cut > ordered[0]))


def _shortest_between(below: float, value: float) -> float:
    """A cut with few digits that parts two neighbouring values. A whole number is its own cut."""
    if value.is_integer() and abs(value) < 10**_LONGEST_NUMBER:
        return float(value)
    floors = (float(Context(digits, ROUND_FLOOR).create_decimal(repr(float(value)))) for digits in range(1, 18))
    return next(cut for cut in floors if cut > below)
