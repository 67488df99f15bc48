"""The cases behind a comparison's counts, side by side, and the factors in which its regressions concentrate."""

import numpy as np
from msgspec import Struct

from workbench.actions.diagnosing import values_with_words
from workbench.actions.memo import remembered
from workbench.actions.paging import Paging, paging_of
from workbench.analysis.comparison import compared_specs
from workbench.analysis.conditions import matching
from workbench.analysis.diffs import Piece, diff, shared_start
from workbench.analysis.factors.search import find_factors
from workbench.analysis.outcomes import Outcome, repeat_outcomes
from workbench.analysis.pairs import Change, Pairing, changes_of, paired_outcomes
from workbench.records.cases import Measurement, Observation
from workbench.records.conditions import Condition
from workbench.records.diagnosis import Findings
from workbench.records.errors import NotFoundError
from workbench.records.jsontext import as_text, preview
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator
from workbench.records.values import Floats, Mask, Positions, RunValues
from workbench.store.cases import CaseRecord, positions_of, read_cases
from workbench.store.store import Store

AT_RISK = "at_risk"
"""The denominator of a regression's factor: the cases that could break, and that the candidate measured."""
_PAGE_SIZE = 20
_LISTED_CHARACTERS, _OPENED_CHARACTERS, _LEAD_IN = 800, 20_000, 120


class PairFilter(Struct, frozen=True, kw_only=True):
    criterion: str | None = None
    """None for all the criteria that pass or fail."""
    change: str = ""
    """A name from `pairs.count_changes`."""
    metric: str = ""
    count: str = ""
    """With `metric`: eligible, observed or missing. Alone: AT_RISK."""
    conditions: tuple[Condition, ...] = ()
    case_id: str = ""
    """That case alone, and at greater length."""


class Side(Struct, frozen=True):
    outcome: str
    output: list[Piece]
    cut: bool
    why: list[str]
    """The error; or each failed criterion, and the score that is looked at, with its rationale."""
    repeat_number: int
    """From 1."""


class CasePair(Struct, frozen=True):
    case_id: str
    input: str
    expected: str
    baseline: Side
    candidate: Side


class PairList(Struct, frozen=True):
    paging: Paging
    pairs: list[CasePair]


def list_pairs(store: Store, pairing: Pairing, wanted: PairFilter, events: frozenset[str], page: int = 1) -> PairList:
    chosen = _largest_first(pairing, wanted.criterion, np.flatnonzero(_chosen(store, pairing, wanted, events)))
    paging = paging_of(len(chosen), page, _PAGE_SIZE)
    shown = chosen[paging.window]
    now, before = paired_outcomes(pairing, wanted.criterion, events)
    length = _OPENED_CHARACTERS if wanted.case_id else _LISTED_CHARACTERS
    candidates = read_cases(store, pairing.candidate.run, pairing.in_candidate[shown])
    baselines = read_cases(store, pairing.baseline.run, pairing.in_baseline[shown])
    readers = [_SideReader(each, pairing, wanted.criterion, events) for each in (pairing.baseline, pairing.candidate)]
    pairs = []
    for index, baseline, candidate in zip(shown, baselines, candidates, strict=True):
        old, new = readers[0].telling_repeat(baseline), readers[1].telling_repeat(candidate)
        (old_text, old_cut), (new_text, new_cut) = _excerpts(_output(old), _output(new), length)
        # Against no output at all, marking every word as changed would say nothing.
        marked = diff(old_text, new_text) if old_text and new_text else ([Piece(old_text)], [Piece(new_text)])
        sides = (
            readers[0].side(old, Outcome(before[index]), marked[0], old_cut),
            readers[1].side(new, Outcome(now[index]), marked[1], new_cut),
        )
        case = candidate.case
        pairs.append(CasePair(case.id, preview(case.input), preview(case.expected), *sides))
    return PairList(paging, pairs)


def regression_factors(store: Store, pairing: Pairing, criterion: str | None, events: frozenset[str]) -> Findings:
    """Among the cases that could break, which the baseline passed or scored, where did the candidate break them?"""

    def search() -> Findings:
        could_break, broke = _breakage(pairing, criterion, events)
        values = values_with_words(store, pairing.candidate.run)
        evaluator = values.run.evaluator(criterion) if criterion else None
        return find_factors(values, pairing.spread(broke, np.nan), pairing.spread(could_break, False), evaluator)

    baseline = pairing.baseline.run
    return remembered(
        pairing.candidate.run, ("broke", baseline.run_id, baseline.stored_cases, criterion, events), search
    )


def _breakage(pairing: Pairing, criterion: str | None, events: frozenset[str]) -> tuple[Mask, Floats]:
    """Which pairs could break, and whether each did: NaN where that is not known."""
    changes, _ = changes_of(pairing, criterion, events)
    _, before = paired_outcomes(pairing, criterion, events)
    could_break = np.isin(before, (Outcome.PASSED, Outcome.SCORED)) & (changes != Change.EXCLUDED.value)
    return could_break, np.where(changes == Change.UNMEASURED.value, np.nan, changes == Change.BROKE.value)


def _chosen(store: Store, pairing: Pairing, wanted: PairFilter, events: frozenset[str]) -> Mask:
    if wanted.case_id:
        position = positions_of(store, pairing.candidate.run, [wanted.case_id]).get(wanted.case_id, -1)
        if not (found := np.asarray(pairing.in_candidate == position)).any():
            raise NotFoundError(f'These runs do not both have a case "{wanted.case_id}".')
        return found
    chosen = np.ones(pairing.size, np.bool_)
    if wanted.change:
        changes, newly_unmeasured = changes_of(pairing, wanted.criterion, events)
        lost = wanted.change == "newly_unmeasured"
        chosen &= newly_unmeasured if lost else changes == Change[wanted.change.upper()].value
    if wanted.count == AT_RISK:
        could_break, broke = _breakage(pairing, wanted.criterion, events)
        chosen &= could_break & ~np.isnan(broke)
    elif wanted.count:
        for spec in (each for each in compared_specs(pairing) if each.id == wanted.metric):
            chosen &= getattr(pairing.differences(spec, events), wanted.count)
    for condition in wanted.conditions:
        chosen &= matching(values_with_words(store, pairing.candidate.run), condition)[pairing.in_candidate]
    return chosen


def _largest_first(pairing: Pairing, criterion: str | None, chosen: Positions) -> Positions:
    """Scores by how far they moved; anything else stays in the suite's order."""
    if not any(each.criterion == criterion and each.value_type == "score" for each in pairing.evaluators):
        return chosen
    moved = pairing.differences(MetricSpec("", "mean", (criterion or "",))).value[chosen]
    return chosen[np.argsort(-np.abs(moved), kind="stable")]


def _output(observation: Observation | None) -> str:
    return "" if observation is None or observation.output is None else as_text(observation.output)


def _excerpts(old: str, new: str, length: int) -> list[tuple[str, bool]]:
    """Each text, and whether it was cut. Long ones are shown from just before they first differ."""
    start = 0
    if max(len(old), len(new)) > length and old != new:
        start = max(0, shared_start(old, new) - _LEAD_IN)
    return [
        (
            "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length),
            start > 0 or len(text) > length,
        )
        for text in (old, new)
    ]


class _SideReader:
    """Reads one run's side of the pairs, on the criteria that are looked at."""

    def __init__(self, values: RunValues, pairing: Pairing, criterion: str | None, events: frozenset[str]) -> None:
        shared = [each.criterion for each in pairing.evaluators if criterion or each.value_type == "binary"]
        self._evaluators = [
            each for each in values.run.evaluators if each.criterion in ([criterion] if criterion else shared)
        ]
        self._outcomes = [repeat_outcomes(values, each, events) for each in self._evaluators]

    def telling_repeat(self, record: CaseRecord) -> Observation | None:
        """The first repeat that went worst."""

        def severity(observation: Observation) -> int:
            return max((int(each[record.position, observation.repeat]) for each in self._outcomes), default=0)

        return max(record.observations, key=severity, default=None)

    def side(self, observation: Observation | None, outcome: Outcome, output: list[Piece], cut: bool) -> Side:
        why = self._why(observation) if observation else []
        pieces = [piece for piece in output if piece.text]
        return Side(outcome.name.lower(), pieces, cut, why, observation.repeat + 1 if observation else 1)

    def _why(self, observation: Observation) -> list[str]:
        if observation.error:
            return [preview(f"{observation.error.type}: {observation.error.message}")]
        return [
            _verdict_text(evaluator, measurement)
            for evaluator, outcomes in zip(self._evaluators, self._outcomes, strict=True)
            if (measurement := observation.measurements.get(evaluator.criterion))
            and outcomes[observation.position, observation.repeat] != Outcome.PASSED
        ]


def _verdict_text(evaluator: Evaluator, measurement: Measurement) -> str:
    scored = evaluator.value_type == "score" and measurement.value is not None
    name = f"{evaluator.criterion} {measurement.value:.4g}" if scored else evaluator.criterion
    return preview(f"{name}: {measurement.rationale}" if measurement.rationale else name)
