"""How well a judge's verdicts match people's labels, held against the policy's bars.

The case is the unit: several labels on one case share its weight. A labelled answer that the judge
gave no verdict on is missing, and is bounded like any missing case.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from workbench.analysis.methods import MEAN, PAIRED_MEAN
from workbench.analysis.rules import verdict
from workbench.records.gates import Decision
from workbench.records.metrics import Interval
from workbench.records.policy import Policy, Rule, State
from workbench.records.validations import AGREEMENT, BIAS, CATCHES, LUCK_ODDS, RECOGNISES, Confusion, Pair, Validation
from workbench.stats.agreement import cohens_kappa
from workbench.stats.chance import log_evidence_against_chance
from workbench.stats.means import mean_bounds

DEFAULT_AGREEMENT = 0.70
DEFAULT_BIAS = 0.35
CHANCE = 0.5
MOST_LABELS = 10_000
"""The most labelled cases worth planning for."""


class _Tally(NamedTuple):
    """Distinct (low, high) values of a measure, with the number of cases that have each."""

    low: list[float]
    high: list[float]
    counts: list[int]


class _Evidence(NamedTuple):
    tallies: dict[str, _Tally]
    table: tuple[float, float, float, float]


def validate(pairs: Sequence[Pair], policy: Policy, *, plan: bool = True) -> Validation:
    by_case: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_case[pair.label.case_id].append(pair)
    evidence = _evidence(list(by_case.values()))
    bars = tuple(_bar(name, tally, policy) for name, tally in evidence.tallies.items())
    confusion = _confusion(pairs)
    if any(bar.state == State.FAIL for bar in bars):
        state = State.FAIL
    elif confusion.unjudged < len(pairs) and _meets_every_bar(bars, evidence, policy):
        state = State.PASS
    else:
        state = State.INSUFFICIENT_EVIDENCE
    undecided = plan and state == State.INSUFFICIENT_EVIDENCE
    return Validation(
        state=state,
        bars=bars,
        beyond_luck=_beyond_luck(evidence) if policy.judge_floor else None,
        confusion=confusion,
        kappa=cohens_kappa(confusion.both_pass, confusion.both_fail, confusion.judge_only, confusion.human_only),
        labelled_cases=len(by_case),
        more_labels=_more_labels(evidence, len(by_case), policy) if undecided else None,
    )


def _evidence(cases: Sequence[Sequence[Pair]]) -> _Evidence:
    spans: dict[str, Counter[tuple[float, float]]] = {
        name: Counter() for name in (AGREEMENT, BIAS, CATCHES, RECOGNISES)
    }
    table: dict[tuple[bool, bool | None], float] = defaultdict(float)
    for pairs in cases:
        spans[AGREEMENT][_mean_span(map(_agreement, pairs))] += 1
        spans[BIAS][_mean_span(map(_difference, pairs))] += 1
        for name, passed in ((CATCHES, False), (RECOGNISES, True)):
            if of_class := [pair for pair in pairs if pair.label.passed == passed]:
                spans[name][_mean_span(map(_agreement, of_class))] += 1
        for pair in pairs:
            table[pair.label.passed, pair.verdict] += 1 / len(pairs)
    tallies = {
        name: _Tally([low for low, _ in found], [high for _, high in found], list(found.values()))
        for name, found in spans.items()
    }
    return _Evidence(tallies, (table[True, True], table[False, False], table[False, True], table[True, False]))


def _agreement(pair: Pair) -> tuple[int, int]:
    agrees = pair.verdict == pair.label.passed
    return (0, 1) if pair.verdict is None else (agrees, agrees)


def _difference(pair: Pair) -> tuple[int, int]:
    low, high = (0, 1) if pair.verdict is None else (pair.verdict, pair.verdict)
    return low - pair.label.passed, high - pair.label.passed


def _mean_span(spans: Iterable[tuple[int, int]]) -> tuple[float, float]:
    lows, highs = zip(*spans, strict=True)
    return sum(lows) / len(lows), sum(highs) / len(highs)


def _confusion(pairs: Sequence[Pair]) -> Confusion:
    cells = Counter((pair.label.passed, pair.verdict) for pair in pairs)
    unjudged = cells[True, None] + cells[False, None]
    return Confusion(cells[True, True], cells[False, False], cells[False, True], cells[True, False], unjudged)


def _limit(name: str, policy: Policy) -> float | None:
    chosen, default = {
        AGREEMENT: (policy.minimum_evaluator_agreement, DEFAULT_AGREEMENT),
        BIAS: (policy.maximum_evaluator_bias, DEFAULT_BIAS),
    }.get(name, (None, CHANCE))
    return default if chosen is None and policy.judge_floor else chosen


def _bar(name: str, tally: _Tally, policy: Policy, scale: float = 1) -> Decision:
    least, limit = -1.0 if name == BIAS else 0.0, _limit(name, policy)
    low, high, counts = np.array(tally.low), np.array(tally.high), np.array(tally.counts)
    lower, upper = mean_bounds(low, high, (least, 1), policy.confidence_level, counts=counts * scale)
    known = low == high
    cases, observed = sum(tally.counts), int(counts[known].sum())
    rule = Rule(name, name, "equivalence", margin=limit) if name == BIAS else Rule(name, name, threshold=limit)
    measured = Decision(
        rule_id=name,
        metric=name,
        state=State.PASS,
        kind=rule.kind,
        threshold=rule.threshold,
        margin=rule.margin,
        estimate=float(low[known] @ counts[known]) / observed if observed else None,
        interval=Interval(lower, upper),
        confidence_level=policy.confidence_level,
        n_total=cases,
        n_eligible=cases,
        n_observed=observed,
        n_missing=cases - observed,
        method=PAIRED_MEAN if name == BIAS else MEAN,
    )
    if limit is None:
        return measured
    state, reasons = verdict(rule, measured, policy)
    return replace(measured, state=state, reasons=reasons)


def _beyond_luck(evidence: _Evidence, scale: float = 1) -> bool:
    return log_evidence_against_chance(*(count * scale for count in evidence.table)) >= math.log(LUCK_ODDS)


def _meets_every_bar(bars: Iterable[Decision], evidence: _Evidence, policy: Policy, scale: float = 1) -> bool:
    lucky = policy.judge_floor and not _beyond_luck(evidence, scale)
    return not lucky and all(bar.state == State.PASS for bar in bars)


def _more_labels(evidence: _Evidence, cases: int, policy: Policy) -> int | None:
    def enough(total: int) -> bool:
        bars = (_bar(name, tally, policy, total / cases) for name, tally in evidence.tallies.items())
        return _meets_every_bar(bars, evidence, policy, total / cases)

    if not 0 < cases < MOST_LABELS or not sum(evidence.table) or not enough(MOST_LABELS):
        return None
    return bisect_left(range(cases + 1, MOST_LABELS), True, key=enough) + 1
