"""What every reader returns: one system's results, as columns with an entry for each row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from workbench.project.files import check_table_size
from workbench.records.cases import Artifact, Fault, Measurement
from workbench.records.digests import digest, short_digest
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json

UNIT_RANGE = (0.0, 1.0)


@dataclass
class Score:
    """One criterion."""

    values: list[float | None]
    """By row. None is missing."""
    kind: Literal["binary", "score"] | None = None
    """None leaves it to the values: it is binary if every file has only 0 and 1."""
    range: tuple[float, float] | None = None
    """As the file or its tool defines it, never as the values suggest."""
    judge: bool = False
    grader: str | None = None
    """What the file says of the judge or the evaluator. Scores of different graders are not comparable."""
    errors_fail: bool = False
    rationales: dict[int, str] = field(default_factory=dict)
    unscored: dict[int, Measurement] = field(default_factory=dict)
    """Rows on which the evaluator failed or did not apply."""

    @property
    def observed(self) -> list[float]:
        return [value for value in self.values if value is not None]


@dataclass
class Results:
    """A row is one repeat of one case. A column that the file lacks is None."""

    path: Path
    tool: str
    system: str
    ids: list[str]
    place: Callable[[int], str]
    scores: dict[str, Score] = field(default_factory=dict)
    repeats: list[Json] | None = None
    inputs: list[Json] | None = None
    expected: list[Json] | None = None
    groups: list[str | None] | None = None
    metadata: dict[str, list[Json]] = field(default_factory=dict)
    outputs: list[Json] | None = None
    errors: list[Fault | None] | None = None
    usage: dict[str, list[float | None]] = field(default_factory=dict)
    usage_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    artifacts: list[tuple[Artifact, ...]] | None = None
    planned_ids: list[str] = field(default_factory=list)
    """Cases that the tool set out to run. Those with no row are missing."""
    planned_repeats: int = 1
    unrun: set[int] = field(default_factory=set)
    """Rows that describe a case which was never run."""
    time_ordered: bool = False
    suite: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    """Of a plain table: how each column was read."""
    read_with: dict[str, Json] = field(default_factory=dict)
    """What else decided the rows, beside the file's bytes. Another reading is another run."""
    notes: list[str] = field(default_factory=list)

    def score(self, criterion: str) -> Score:
        """With every row missing, if it is new."""
        if criterion not in self.scores:
            check_table_size(self.path, len(self.ids), len(self.scores) + 1)
            self.scores[criterion] = Score([None] * len(self.ids))
        return self.scores[criterion]


def content_id(content: Json) -> str:
    return short_digest(digest("imported-case", content))


def columns_of(rows: list[dict[str, Json]]) -> dict[str, list[Json]]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def shaped[T](value: Json, shape: type[T], place: object, tool: str) -> T:
    """The parts of a tool's record that we read, checked against the types that the tool writes."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise UsageError(f"{place}: this is not as {tool} writes it ({error}). Export it again.") from error
