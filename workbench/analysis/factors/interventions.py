"""The table of an intervention: what each label says of its cases, and what to try next."""

from collections import Counter
from datetime import datetime

from msgspec import Struct

from workbench.analysis.figures import counted, listed
from workbench.analysis.sentences import in_words
from workbench.records.interventions import Experiment, Intervention
from workbench.records.jsontext import as_label

_HYPOTHESES = {
    "RETRIEVAL_MISS": "The gold context fixes them and nothing relevant was retrieved: search may be at fault.",
    "RANKED_OUT": "The gold context fixes them and the relevant passage fell below top_k: ranking may be at fault.",
    "CONTEXT_ASSEMBLY_LOSS": "The relevant passage ranked high enough but was dropped: the budget may be too tight.",
    "GENERATION_FAILURE": "They fail even with the gold context: the prompt or the model may be at fault.",
    "STEP_UNNECESSARY": "The replay did as well without the step: the agent may not need it.",
    "STEP_NEEDED": "The replay did worse without the step: the agent may depend on it.",
    "UNRESOLVED": "The experiment could not place them.",
}
_UNRESOLVED_REASONS = {
    "no_relevance_labels": "no passage is marked as relevant",
    "unstable_under_control": "passed when run again unchanged",
    "relevance_unit_mismatch": "relevance and retrieval name different units",
    "recovered_with_relevant_in_context": "recovered though the passage was already in the context",
    "intervention_unsupported": "the system does not support the change",
    "intervention_evidence_missing": "the second run left no result",
}
_EXPERIMENTS = {
    "reranker": ("Add a reranker", "Rerank with {}"),
    "top_k": ("Raise top_k", "Raise top_k to {}"),
    "depth": ("Retrieve more candidates", "Retrieve {} candidates"),
    "index_configuration": ("Change how the index is built", "Build the index with {}"),
    "token_budget": ("Raise the token budget", "Raise the token budget to {}"),
    "smaller_chunks": ("Cut documents into smaller chunks", "Cut documents into chunks of {}"),
    "prompt_or_model": ("Try another prompt or model", "Try {}"),
}
_USUAL_EXPERIMENTS = {
    "RETRIEVAL_MISS": ("depth", "index_configuration"),
    "RANKED_OUT": ("reranker", "top_k"),
    "CONTEXT_ASSEMBLY_LOSS": ("token_budget", "smaller_chunks"),
    "GENERATION_FAILURE": ("prompt_or_model",),
}
"""For a label on which the report suggests nothing."""
_CHANGES = {"gold_context": "the gold context", "reranker": "a reranker"}


class LabelRow(Struct, frozen=True):
    label: str
    cases: int
    share: float
    """Of the cases that were run again."""
    hypothesis: str
    experiments: tuple[str, ...]


class InterventionTable(Struct, frozen=True, kw_only=True):
    id: str
    criterion: str
    kind: str
    created_at: datetime | None
    counts: dict[str, int]
    selected: int
    recovered: int
    labels_from: str | None
    """Set for a replay, whose counts are those of this other report. It has no rows, so none is counted twice."""
    title: str
    summary: str
    rows: tuple[LabelRow, ...]
    child_run_ids: tuple[str, ...]


def table_of(report: Intervention) -> InterventionTable:
    labels = [] if report.labels_from else [label for label, cases in report.counts.items() if cases]
    labels.sort(key=lambda label: (label == "UNRESOLVED", -report.counts[label]))
    settings = ", ".join(f"{name} {as_label(value)}" for name, value in report.params.items())
    change = settings if report.kind in report.params else _CHANGES.get(report.kind, report.kind)
    change += f" ({settings})" if settings and change != settings else ""
    return InterventionTable(
        id=report.id,
        criterion=report.criterion,
        kind=report.kind,
        created_at=report.created_at,
        counts=report.counts,
        selected=report.selected,
        recovered=report.recovered,
        labels_from=report.labels_from,
        title=f"Run again with {change}",
        summary=_summary(report),
        rows=tuple(_row(report, label) for label in labels),
        child_run_ids=report.child_run_ids,
    )


def label_text(label: str) -> str:
    return in_words(label.lower())


def _summary(report: Intervention) -> str:
    sentences = [
        f"Of {counted(report.selected, 'case')} that failed {report.criterion}, {report.recovered:,} recovered."
    ]
    if report.control_passed is not None:
        sentences.append(f"Run again with nothing changed, {report.control_passed:,} passed.")
    if report.missing:
        sentences.append(f"{counted(report.missing, 'case')} gave no result.")
    if left_out := [f"{cases:,} ({label_text(reason).lower()})" for reason, cases in report.excluded.items() if cases]:
        sentences.append(f"Failed cases that could not be run again: {listed(left_out)}.")
    if report.labels_from:
        sentences.append(
            f"It confirms the label of {counted(report.confirmed, 'case')}. "
            "These are the cases of the gold-context experiment, and are not counted again."
        )
    return " ".join(sentences)


def _row(report: Intervention, label: str) -> LabelRow:
    hypothesis = _HYPOTHESES.get(label, "")
    if label == "UNRESOLVED":
        reasons = Counter(each.reason for each in report.cases if each.label == label and each.reason)
        for reason, cases in reasons.most_common():
            hypothesis += f" {counted(cases, 'case')}: {_UNRESOLVED_REASONS.get(reason, in_words(reason).lower())}."
    experiments = [each for found in report.suggestions if found.label == label for each in found.experiments]
    experiments = experiments or [Experiment(kind) for kind in _USUAL_EXPERIMENTS.get(label, ())]
    cases = report.counts[label]
    return LabelRow(
        label, cases, cases / max(report.selected, 1), hypothesis, tuple(map(_experiment_text, experiments))
    )


def _experiment_text(experiment: Experiment) -> str:
    name = in_words(experiment.kind)
    plain, with_value = _EXPERIMENTS.get(experiment.kind, (name, ""))
    if experiment.value is None:
        return plain
    return with_value.format(as_label(experiment.value)) if with_value else f"{name}: {as_label(experiment.value)}"
