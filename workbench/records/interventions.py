"""A diagnosis by experiment: failed cases run again with one thing changed."""

from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from workbench.records.jsontext import Json


class LabelledCase(Struct, frozen=True):
    case_id: str
    label: str
    reason: str | None = None
    best_relevant_position: int | None = None


class Experiment(Struct, frozen=True):
    kind: str
    value: Json = None


class Suggestion(Struct, frozen=True):
    """Experiments worth trying for the cases of one label. They are hypotheses, not causes."""

    factor: str
    label: str
    cases: int
    of: int
    experiments: tuple[Experiment, ...] = ()


class Intervention(Struct, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "intervention"

    id: str
    run_id: str
    criterion: str
    kind: str
    """gold_context, top_k or reranker."""
    params: dict[str, Json] = {}
    created_at: datetime | None = None
    counts: dict[str, int]
    """Cases by label, zeros included; they sum to `selected`."""
    selected: int
    excluded: dict[str, int] = {}
    """Failed cases that could not be run again, by reason."""
    control_passed: int | None = None
    recovered: int = 0
    confirmed: int = 0
    missing: int = 0
    labels_from: str | None = None
    """A replay repeats the counts of the report named here, so reports are never added together."""
    cases: tuple[LabelledCase, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    child_run_ids: tuple[str, ...] = ()
