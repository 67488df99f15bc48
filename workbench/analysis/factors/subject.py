"""What a diagnosis is about: a criterion, its bad direction, and the rule that reads it."""

import re
from dataclasses import dataclass

import numpy as np

from workbench.analysis.outcomes import Outcome, criterion_outcomes, event_criteria
from workbench.records.errors import NotFoundError
from workbench.records.gates import Decision, Gate
from workbench.records.metrics import GLOBAL, MetricSpec
from workbench.records.policy import Policy, Rule, State
from workbench.records.runs import Evaluator, Run
from workbench.records.values import RunValues

_WORST_FIRST = (State.FAIL, State.INSUFFICIENT_EVIDENCE, State.MANUAL_REVIEW, State.PASS)
_DIRECT_TYPES = ("rate", "mean", "every_replicate")

_EFFORT = "calls|steps|turns|retries"
_USAGE = "tokens|cost|seconds|duration|latency"
_LOSS = "loss|brier|error|errors|mae|mse|rmse|wer|cer|perplexity|distance|toxicity|hallucination"
_RATING = (
    "scores?|grade|rating|reward|quality|accuracy|precision|recall|f1|em|bleu|rouge[l12]?|meteor|mrr|ndcg|similarity"
    "|relevanc[ey]|faithfulness|correctness|helpfulness"
)


@dataclass(frozen=True)
class Subject:
    evaluator: Evaluator
    event: bool
    """Whether true, or a high score, is the bad outcome."""
    failures: int | None
    """None for a score."""
    urgency: int
    """The place in _WORST_FIRST of the worst rule that rests on the criterion."""
    decision: Decision | None
    """The worst of the rules that read this criterion alone."""
    policy: Policy

    @property
    def criterion(self) -> str:
        return self.evaluator.criterion

    @property
    def events(self) -> frozenset[str]:
        return frozenset([self.criterion] if self.event else [])

    @property
    def rule(self) -> Rule | None:
        if (made := self.decision) is None:
            return None
        return next((each for each in self.policy.rules if each.id == made.rule_id), made.recalled_rule)

    @property
    def judge_holds(self) -> tuple[str, ...]:
        return tuple(code for code in (self.decision.reasons if self.decision else ()) if code.startswith("evaluator_"))


def counts_effort(criterion: str) -> bool:
    return _has_word(criterion, _EFFORT)


def describes_cases(evaluator: Evaluator, run: Run) -> bool:
    """Whether a score can explain failures: it counts effort, or is a table's column that does not rate the answer.

    Every numeric column of a table is imported as a score, be it an age, a price or a difficulty.
    """
    column = run.provenance.source_tool == "table" and evaluator.score_range is None and not evaluator.judge
    plain = column and not _has_word(evaluator.criterion, f"{_USAGE}|{_LOSS}|{_RATING}")
    return evaluator.value_type == "score" and (plain or counts_effort(evaluator.criterion))


def subjects_of(values: RunValues, gate: Gate | None, better: str | None = None) -> list[Subject]:
    """One for each criterion, in the run's order.

    Which way a score is better comes from `better` (`higher` or `lower`), or its rules, or else its name.
    """
    run, policy = values.run, (gate and gate.policy) or Policy()
    decisions = sorted(gate.decisions if gate else (), key=lambda each: _WORST_FIRST.index(each.state))
    events = event_criteria(run, decisions)
    subjects = []
    for evaluator in run.evaluators:
        resting = [(each, spec) for each in decisions if (spec := _spec_on(evaluator, each, run))]
        failures = None
        if evaluator.value_type == "binary":
            failures = int(np.count_nonzero(criterion_outcomes(values, evaluator, events) == np.uint8(Outcome.FAILED)))
        urgency = _WORST_FIRST.index(resting[0][0].state) if resting else len(_WORST_FIRST)
        decision = next((each for each, spec in resting if _can_be_reread(each, spec)), None)
        event = evaluator.criterion in events or (
            not resting and failures is None and _has_word(evaluator.criterion, f"{_EFFORT}|{_USAGE}|{_LOSS}")
        )
        if better and failures is None:
            event = better == "lower"
        subjects.append(Subject(evaluator, event, failures, urgency, decision, policy))
    return subjects


def choose_subject(subjects: list[Subject], criterion: str | None) -> Subject | None:
    """The one named; or that behind the worst rule; or that with the most failures. None if the run has none."""
    if criterion is None:
        return min(subjects, key=lambda each: (each.failures == 0, each.urgency, -(each.failures or 0)), default=None)
    for subject in subjects:
        if subject.criterion == criterion:
            return subject
    known = ", ".join(each.criterion for each in subjects) or "none"
    raise NotFoundError(f'This run has no criterion "{criterion}". Its criteria are: {known}.')


def _has_word(name: str, words: str) -> bool:
    return bool(re.search(f"(?<![a-z])({words})(?![a-z])", name.lower()))


def _spec_on(evaluator: Evaluator, decision: Decision, run: Run) -> MetricSpec | None:
    spec = run.spec(decision.metric)
    return spec if spec and evaluator.criterion in spec.criteria else None


def _can_be_reread(decision: Decision, spec: MetricSpec) -> bool:
    limited = decision.threshold is not None or decision.max_failures is not None
    return limited and decision.scope == GLOBAL and spec.type in _DIRECT_TYPES
