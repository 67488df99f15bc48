"""The diagnosis link: where a run's failures concentrate, from what was recorded."""

from typing import ClassVar

from msgspec import Struct

from workbench.records.conditions import Condition
from workbench.records.gates import Decision
from workbench.records.metrics import Metric

METHOD_VERSION = 6
"""Raised when a diagnosis or a comparison changes in method, shape or wording, so that known ones are made afresh."""

INPUT_WORD = "input_word"
ERROR_GROUP = "error"
CONFUSION = "confusion"
SAME_INPUT = "same_input"
"""The field that numbers the distinct inputs."""
MEASURED = "measured."
"""Begins the name of the field of a number that describes a case, such as an imported `age` or `api_calls`."""


class Related(Struct, frozen=True):
    """A factor that is folded into another."""

    conditions: tuple[Condition, ...]
    cases: int
    same_cases: bool
    """Whether it covers nearly the same cases. Otherwise it stands out only through their overlap."""


class Factor(Struct, frozen=True, kw_only=True):
    """The cases that meet every condition, and how they fare beside the rest."""

    conditions: tuple[Condition, ...]
    cases: int
    """All that meet the conditions: observed, missing and excluded."""
    failures: int | None
    """None for a score, which has no failing cases."""
    missing: int
    inside: Metric
    """The failure rate, or the mean score, of these cases."""
    rest: Metric
    apart: tuple[float, ...] = ()
    """Of a pair: the rate or mean of the cases that meet only the first condition, and only the second."""
    share: float
    """Of all failures; for a score, of the whole shortfall from the best value."""
    excess: float
    """Failures, or points of score, beyond what these cases would have if they fared as the rest do."""
    p_value: float
    marked: bool
    """Whether it stands out under false-discovery control over the whole search."""
    hypothesis: str = ""
    folded: tuple[Related, ...] = ()
    if_fixed: Decision | None = None
    """What the rule would read if these cases fared as the rest do."""


class Findings(Struct, frozen=True, kw_only=True):
    factors: tuple[Factor, ...] = ()
    """Marked ones first, then by excess."""
    searched: int = 0
    """Conditions and pairs of conditions that the false-discovery control allows for."""
    false_discovery_rate: float
    fields: tuple[str, ...] = ()
    left_out: dict[str, str] = {}
    """Fields that were not searched, each with the reason."""
    copies_count_once: bool = False
    """Whether cases with the same input were tested as clusters."""


class Tally(Struct, frozen=True):
    """The cases that share an error or a confusion."""

    condition: Condition
    cases: int


class Diagnosis(Findings, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "diagnosis"

    id: str
    run_id: str
    criterion: str
    event: bool
    """Whether true, or a high score, is the bad outcome."""
    within: tuple[Condition, ...] = ()
    """The conditions of the factor that is being split, if any."""
    answer: str = ""
    overall: Metric
    failures: int | None
    flaky: int = 0
    errors: tuple[Tally, ...] = ()
    confusions: tuple[Tally, ...] = ()
