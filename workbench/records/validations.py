"""What people's labels show about a judge."""

from msgspec import Struct

from workbench.records.gates import Decision
from workbench.records.labels import Label
from workbench.records.policy import State

AGREEMENT, BIAS, CATCHES, RECOGNISES = "agreement", "bias", "catches_failures", "recognises_passes"

LUCK_ODDS = 2500
"""A judge that ignores the answer gets past the luck check at most once in this many, whenever people stop."""


class Pair(Struct, frozen=True):
    """A person's label beside the judge's verdict on the same answer; None where the judge gave none."""

    label: Label
    verdict: bool | None
    rationale: str | None = None
    judged_in: str | None = None
    """The run that holds the verdict."""


class Confusion(Struct, frozen=True):
    """Counts of labels. `judge_only` were passed by the judge and failed by the person."""

    both_pass: int = 0
    both_fail: int = 0
    judge_only: int = 0
    human_only: int = 0
    unjudged: int = 0


class Validation(Struct, frozen=True, kw_only=True):
    state: State
    """PASS when every bar is met, FAIL when one is shown to be missed."""
    bars: tuple[Decision, ...]
    """A measure that the policy sets no bar on has neither threshold nor margin."""
    beyond_luck: bool | None
    """None when the policy drops the default bars."""
    confusion: Confusion
    kappa: float | None
    labelled_cases: int
    more_labels: int | None = None
    """Further cases to label for every bar to be met, if the rates held. None if no number would do."""
