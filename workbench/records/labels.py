"""People's verdicts on answers, against which judges are validated."""

from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from workbench.records.metrics import Metric
from workbench.records.runs import Evaluator

SERVED_MODEL = "provider_model"
"""The key, in a measurement's detail, of the model that the provider says gave the verdict."""


def rubric_of(evaluator: Evaluator) -> str | None:
    """The rubric's text, where the run holds it."""
    text = evaluator.config.get("rubric_text")
    return text if isinstance(text, str) else None


def question_of(evaluator: Evaluator) -> str:
    """What a labeller was asked: the rubric, or without one the criterion alone. Spacing is no part of it."""
    return " ".join((rubric_of(evaluator) or str(evaluator.config.get("rubric_digest", ""))).split())


class Label(Struct, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "label"

    id: str
    run_id: str
    """A run in which the labelled answer was given."""
    case_id: str
    repeat: int = 0
    criterion: str
    passed: bool
    labelled_by: str
    labelled_at: datetime
    note: str | None = None
    purpose: str = "measurement"
    """`measurement` labels were given blind on a random sample; `review` labels validate nothing."""


class RegistryEntry(Struct, frozen=True, kw_only=True):
    """The published engine's own word on one version of a judge. `id` is the evaluator's digest."""

    KIND: ClassVar[str] = "registry_entry"

    id: str
    run_id: str = ""
    criterion: str
    status: str
    agreement: Metric | None = None
    kappa: float | None = None
