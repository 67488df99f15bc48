"""Labelling failed cases by what happened when they were run again."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.records.interventions import Experiment, Intervention, LabelledCase, Suggestion
from workbench.records.traits import Reach, Relevance

RETRIEVAL_MISS, RANKED_OUT, ASSEMBLY_LOSS = "RETRIEVAL_MISS", "RANKED_OUT", "CONTEXT_ASSEMBLY_LOSS"
GENERATION_FAILURE, UNRESOLVED = "GENERATION_FAILURE", "UNRESOLVED"

_LABELS = RETRIEVAL_MISS, RANKED_OUT, ASSEMBLY_LOSS, GENERATION_FAILURE, UNRESOLVED
_IF_RECOVERED: dict[Reach, tuple[str, str]] = {
    "not_retrieved": (RETRIEVAL_MISS, "relevant_not_retrieved"),
    "beyond_top_k": (RANKED_OUT, "relevant_ranked_below_top_k"),
    "dropped": (ASSEMBLY_LOSS, "relevant_dropped_from_context"),
    "in_context": (UNRESOLVED, "recovered_with_relevant_in_context"),
    "unlabelled": (UNRESOLVED, "no_relevance_labels"),
    "other_unit": (UNRESOLVED, "relevance_unit_mismatch"),
}
_NO_EVIDENCE = UNRESOLVED, "intervention_evidence_missing"


class Trial(NamedTuple):
    """A failed case, run again. A verdict is None where there was no result."""

    case_id: str
    relevance: Relevance
    """In the run that it failed."""
    changed: bool | None
    control: bool | None = False

    @property
    def missing(self) -> bool:
        return self.changed is None or self.control is None

    @property
    def recovered(self) -> bool:
        """A case that passes unchanged owes nothing to the change."""
        return self.changed is True and self.control is False


def with_labels(report: Intervention, trials: Sequence[Trial], *, controlled: bool) -> Intervention:
    """The report of a gold-context experiment."""
    cases = tuple(LabelledCase(each.case_id, *_label(each), each.relevance.rank) for each in trials)
    found = Counter(each.label for each in cases)
    counts = {label: found[label] for label in _LABELS}
    report = replace(_tallied(report, trials, controlled), cases=cases, counts=counts)
    return replace(report, suggestions=_suggestions(report))


def with_labels_of(
    report: Intervention, trials: Sequence[Trial], gold: Intervention, *, controlled: bool
) -> Intervention:
    """The report of a replay. It confirms the ranked-out cases that it recovers."""
    ranked_out = {each.case_id for each in gold.cases if each.label == RANKED_OUT}
    return replace(
        _tallied(report, trials, controlled),
        cases=gold.cases,
        counts=gold.counts,
        labels_from=gold.id,
        confirmed=sum(each.recovered and each.case_id in ranked_out for each in trials),
    )


def _tallied(report: Intervention, trials: Sequence[Trial], controlled: bool) -> Intervention:
    return replace(
        report,
        selected=len(trials),
        recovered=sum(each.recovered for each in trials),
        missing=sum(each.missing for each in trials),
        control_passed=sum(each.control is True for each in trials) if controlled else None,
    )


def _label(trial: Trial) -> tuple[str, str]:
    if trial.missing:
        return _NO_EVIDENCE
    if trial.control:
        return UNRESOLVED, "unstable_under_control"
    if not trial.changed:
        return GENERATION_FAILURE, "fails_with_gold_context"
    return _IF_RECOVERED.get(trial.relevance.reach, _NO_EVIDENCE)


def _suggestions(report: Intervention) -> tuple[Suggestion, ...]:
    """Only a top_k can be worked out from the cases: the least that reaches all that were ranked out."""
    ranks = [each.best_relevant_position or 0 for each in report.cases if each.label == RANKED_OUT]
    if not ranks:
        return ()
    experiments = Experiment("reranker"), Experiment("top_k", max(ranks))
    return (Suggestion("ranking depth", RANKED_OUT, len(ranks), report.recovered, experiments),)
