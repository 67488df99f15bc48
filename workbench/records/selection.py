"""A choice among candidates. It holds names, run ids, numbers and sentences, and nothing of any case."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.records.digests import digest, short_digest
from workbench.records.gates import Decision, JudgeStanding
from workbench.records.metrics import Metric, Unit
from workbench.records.policy import Policy

type Answer = Literal["lead_established", "lead_not_established", "none_qualifies"]
type NoteKind = Literal["raw_numbers", "uncorrected", "missing", "left_out", "capped", "rule_on_objective"]

FORMAT = 1
ID_PREFIX = "sel_"
SELECTION_FILE = "selection.json"
MAX_CANDIDATES = 100
MAX_NAME_LENGTH = 200


class Objective(Struct, frozen=True, omit_defaults=True):
    metric: str
    direction: Literal["minimize", "maximize"]
    cap: float | None = None
    """Each case counts for at most this, in the ranking and the lead."""
    range: tuple[float, float] | None = None

    @property
    def minimizes(self) -> bool:
        return self.direction == "minimize"


class Score(Struct, frozen=True, kw_only=True):
    """What a qualifier is ranked on, over the cases that are eligible for every qualifier."""

    observed: float | None
    worst_case: float | None
    """With each missing value at the unfavourable end of its range. None where that end is infinite."""
    n_cases: int
    n_missing: int


class Shortfall(Struct, frozen=True):
    """A rule that a candidate does not pass: why not, and what would settle it."""

    rule_id: str
    why: str
    next_step: str = ""


class Candidate(Struct, frozen=True, kw_only=True):
    name: str
    run_id: str
    status: str
    evaluated: bool
    """False when its run is not complete. It then has no decisions, and is not a failure."""
    qualifies: bool = False
    rank: int | None = None
    """From 1, among the qualifiers."""
    summary: str = ""
    """One sentence: why it won or lost."""
    decisions: tuple[Decision, ...] = ()
    shortfalls: tuple[Shortfall, ...] = ()
    objective: Metric | None = None
    score: Score | None = None
    judges: tuple[JudgeStanding, ...] = ()


class Lead(Struct, frozen=True, kw_only=True):
    """The winner against the runner-up, signed so that positive favours the winner."""

    established: bool
    decision: Decision
    basis: Literal["paired", "own_intervals"] = "paired"
    tie: bool = False
    typical: Metric | None = None
    """The median per-case difference, where the mean has no valid interval."""
    sentences: tuple[str, ...] = ()


class Note(Struct, frozen=True):
    kind: NoteKind
    text: str
    candidate: str | None = None
    """Whom the unsafe way of choosing would have picked."""


class Selection(Struct, frozen=True, kw_only=True):
    """A sole qualifier is selected with no runner-up, so its outcome is `lead_not_established`."""

    format: int = FORMAT
    id: str = ""
    digest: str = ""
    outcome: Answer
    answer: str
    selected: str | None = None
    runner_up: str | None = None
    exit_code: int
    level: float
    level_reason: str
    objective: Objective
    unit: Unit
    """Of the objective."""
    n_cases: int
    candidates: tuple[Candidate, ...]
    """In the order declared."""
    lead: Lead | None = None
    notes: tuple[Note, ...] = ()
    policy: Policy

    @property
    def best_first(self) -> list[Candidate]:
        """The qualifiers by rank; then, unranked and as declared, the others that were evaluated, and the rest."""
        return sorted(self.candidates, key=lambda each: (not each.evaluated, not each.qualifies, each.rank or 0))

    def candidate(self, name: str | None) -> Candidate | None:
        return next((each for each in self.candidates if each.name == name), None)


class SavedSelection(Struct, frozen=True):
    selection: Selection
    saved_at: datetime


def document_digest(document: dict[str, Any]) -> str:
    """Of a selection as JSON values: of all but its id, its digest, its save time and its candidates' order."""
    content = {key: value for key, value in document.items() if key not in ("id", "digest", "saved_at")}
    return digest("selection", content | {"candidates": sorted(content["candidates"], key=lambda each: each["name"])})


def id_for(selection_digest: str) -> str:
    return ID_PREFIX + short_digest(selection_digest)


def sealed(selection: Selection) -> Selection:
    """With the digest and the id that its content gives it."""
    # Through JSON, so that a threshold given as 1 and one read back as 1.0 are the same.
    settled = msgspec.json.decode(msgspec.json.encode(selection), type=Selection)
    found = document_digest(msgspec.to_builtins(settled))
    return replace(settled, id=id_for(found), digest=found)
