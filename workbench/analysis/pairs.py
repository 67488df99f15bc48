"""Two runs, case against case. Free of statistics, so a list of what broke is quick to open."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.analysis.case_bounds import CaseBounds, case_bounds
from workbench.analysis.outcomes import Outcome, case_outcomes, criterion_outcomes
from workbench.records.cases import Case
from workbench.records.fields import ID_RANK
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator
from workbench.records.values import Codes, Mask, Positions, RunValues


class Change(IntEnum):
    """What became of a case between the baseline and the candidate, most pressing first.

    For a score, BROKE is a worse one, FIXED a better one and BOTH_PASS the same.
    """

    BROKE = 0
    FIXED = 1
    BOTH_FAIL = 2
    BOTH_PASS = 3
    UNMEASURED = 4
    EXCLUDED = 5


@dataclass(frozen=True)
class Pairing:
    """Pair i is the candidate's case at `in_candidate[i]` and the baseline's at `in_baseline[i]`."""

    candidate: RunValues
    baseline: RunValues
    in_candidate: Positions
    in_baseline: Positions
    known_outcomes: dict[tuple[str | None, frozenset[str]], tuple[Codes, Codes]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.in_candidate)

    @property
    def whole(self) -> bool:
        """Whether the runs share a suite, as opposed to some of their cases."""
        return self.candidate.run.suite.digest == self.baseline.run.suite.digest

    @property
    def in_one_order(self) -> bool:
        return self.candidate.run.suite.layout == self.baseline.run.suite.layout

    @property
    def evaluators(self) -> list[Evaluator]:
        """The candidate's, where the baseline has the same criterion with the same kind of value."""
        kinds = {each.criterion: each.value_type for each in self.baseline.run.evaluators}
        return [each for each in self.candidate.run.evaluators if kinds.get(each.criterion) == each.value_type]

    def sides(self, spec: MetricSpec, events: frozenset[str] = frozenset()) -> tuple[CaseBounds, CaseBounds]:
        """The candidate's cases and the baseline's, in the order of the pairs."""
        now, before = case_bounds(spec, self.candidate, events), case_bounds(spec, self.baseline, events)
        return (now, before) if self.in_one_order else (now.take(self.in_candidate), before.take(self.in_baseline))

    def differences(self, spec: MetricSpec, events: frozenset[str] = frozenset()) -> CaseBounds:
        return paired_bounds(*self.sides(spec, events))

    def spread(self, per_pair: NDArray[Any], elsewhere: object) -> NDArray[Any]:
        """An entry per pair, as an entry per case of the candidate."""
        per_case = np.full(self.candidate.size, elsewhere, per_pair.dtype)
        per_case[self.in_candidate] = per_pair
        return per_case


def pair_runs(candidate: RunValues, baseline: RunValues) -> Pairing:
    """Of one suite, whatever order each run had it in. The pairs are in the candidate's order."""
    if candidate.run.suite.digest != baseline.run.suite.digest:
        raise ValueError("only runs of one suite pair whole")
    in_order = np.arange(candidate.size)
    if candidate.run.suite.layout == baseline.run.suite.layout:
        return Pairing(candidate, baseline, in_order, in_order)
    return Pairing(candidate, baseline, in_order, baseline.in_id_order()[candidate.fields[ID_RANK].data])


def pair_common(
    candidate: RunValues, baseline: RunValues, candidate_cases: Iterable[Case], baseline_cases: Iterable[Case]
) -> Pairing:
    """Of two suites: the cases with the same id, input and expected value in both."""
    earlier = {case.id: (position, case.input, case.expected) for position, case in enumerate(baseline_cases)}
    pairs = [
        (position, found[0])
        for position, case in enumerate(candidate_cases)
        if (found := earlier.get(case.id)) and found[1:] == (case.input, case.expected)
    ]
    in_candidate, in_baseline = np.array(pairs, np.intp).reshape(-1, 2).T
    return Pairing(candidate, baseline, in_candidate, in_baseline)


def paired_bounds(candidate: CaseBounds, baseline: CaseBounds) -> CaseBounds:
    """Candidate minus baseline, for cases in the same order. A pair with one side missing keeps its known side."""
    least, most = candidate.range[0] - baseline.range[1], candidate.range[1] - baseline.range[0]
    return CaseBounds(
        spec=candidate.spec,
        low=candidate.low - baseline.high,
        high=candidate.high - baseline.low,
        eligible=candidate.eligible & baseline.eligible,
        observed=candidate.observed & baseline.observed,
        range=(least, most),
        voided=candidate.voided or baseline.voided,
        none_finished=candidate.none_finished or baseline.none_finished,
        capped=None if candidate.capped is None or baseline.capped is None else candidate.capped | baseline.capped,
        groups=baseline.groups if candidate.groups is None else candidate.groups,
        time_ordered=candidate.time_ordered or baseline.time_ordered,
        repeats=max(candidate.repeats, baseline.repeats),
        paired=True,
    )


def changes_of(pairing: Pairing, criterion: str | None, events: frozenset[str] = frozenset()) -> tuple[Codes, Mask]:
    """A Change per pair, on one criterion or on all that pass or fail; and which pairs only the candidate missed."""
    now, before = paired_outcomes(pairing, criterion, events)
    worse, better = now == np.uint8(Outcome.FAILED), before == np.uint8(Outcome.FAILED)
    if criterion and any(each.criterion == criterion and each.value_type == "score" for each in pairing.evaluators):
        gain = pairing.differences(MetricSpec(criterion, "mean", (criterion,))).value
        worse, better = (gain > 0, gain < 0) if criterion in events else (gain < 0, gain > 0)
    changes = np.uint8(Change.BOTH_PASS) - worse * np.uint8(Change.BOTH_PASS - Change.BROKE)
    changes -= better * np.uint8(Change.BOTH_PASS - Change.FIXED)
    changes[worse & better] = Change.BOTH_FAIL
    missing_now, missing_before = _unmeasured(now), _unmeasured(before)
    changes[missing_now | missing_before] = Change.UNMEASURED
    changes[(now == np.uint8(Outcome.EXCLUDED)) | (before == np.uint8(Outcome.EXCLUDED))] = Change.EXCLUDED
    return changes, (changes == np.uint8(Change.UNMEASURED)) & ~missing_before


def paired_outcomes(pairing: Pairing, criterion: str | None, events: frozenset[str]) -> tuple[Codes, Codes]:
    """The candidate's Outcome and the baseline's, per pair."""
    if (criterion, events) not in pairing.known_outcomes:
        now, before = (_outcomes(each, pairing, criterion, events) for each in (pairing.candidate, pairing.baseline))
        if not pairing.in_one_order:
            now, before = now[pairing.in_candidate], before[pairing.in_baseline]
        pairing.known_outcomes[criterion, events] = now, before
    return pairing.known_outcomes[criterion, events]


def count_changes(changes: Codes, newly_unmeasured: Mask) -> dict[str, int]:
    """By the names that URLs and documents use. `newly_unmeasured` is part of `unmeasured`."""
    counts = {each.name.lower(): int(np.count_nonzero(changes == each.value)) for each in Change}
    return counts | {"newly_unmeasured": int(np.count_nonzero(newly_unmeasured))}


def _outcomes(values: RunValues, pairing: Pairing, criterion: str | None, events: frozenset[str]) -> Codes:
    if criterion and (evaluator := values.run.evaluator(criterion)):
        return criterion_outcomes(values, evaluator, events)
    shared = {each.criterion for each in pairing.evaluators if each.value_type == "binary"}
    return case_outcomes(values, events, [each for each in values.run.evaluators if each.criterion in shared])


def _unmeasured(outcomes: Codes) -> Mask:
    return np.asarray((outcomes == np.uint8(Outcome.ERRORED)) | (outcomes == np.uint8(Outcome.NOT_RUN)))
