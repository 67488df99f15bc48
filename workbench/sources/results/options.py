"""What a user may say about how result files are read."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from workbench.project.text import UNICODE, Encoding
from workbench.records.errors import UsageError

ROLES = {
    "id": "case id",
    "repeat": "repeat number",
    "group": "cluster",
    "system": "system: one run for each value",
    "criterion": "pass or fail",
    "measure": "measure",
    "metadata": "metadata",
    "input": "input",
    "expected": "expected answer",
    "output": "output",
    "messages": "conversation",
    "error": "error",
    "rationale": "reason for a score",
    "cost_usd": "cost in US dollars",
    "latency_ms": "latency in milliseconds",
    "latency_s": "latency in seconds",
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
    "ignore": "not read",
}


@dataclass(frozen=True)
class ImportOptions:
    id: str | None = None
    names: tuple[str, ...] = ()
    """Of the systems, in order."""
    group: str | None = None
    repeat: str | None = None
    judges: tuple[str, ...] = ()
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    """By column, one of ROLES."""
    encodings: dict[Path, Encoding] = field(default_factory=dict)

    def encoding_of(self, path: Path) -> Encoding:
        return self.encodings.get(path, UNICODE)

    def role_of(self, column: str) -> str | None:
        chosen = [(self.id, "id"), (self.repeat, "repeat"), (self.group, "group"), *self.roles.items()]
        return next((role for name, role in chosen if name and same_name(name, column)), None)

    def range_of(self, criterion: str) -> tuple[float, float] | None:
        return next((limits for name, limits in self.ranges.items() if same_name(name, criterion)), None)

    def is_judge(self, criterion: str) -> bool:
        return any(same_name(name, criterion) for name in self.judges)


def plain_name(column: str) -> str:
    """`API Calls` is `api_calls`, so that files whose headers are typed differently still agree."""
    return "_".join(column.lower().split())


def same_name(first: str, second: str) -> bool:
    return plain_name(first) == plain_name(second)


def parse_range(column: str, text: str) -> tuple[float, float]:
    try:
        low, high = map(float, re.split(r":|\.\.", text))
    except ValueError:
        low = high = math.nan
    if not (low < high and math.isfinite(high - low)):
        raise UsageError(f'"{text}" is not a range for {column}. Write the lowest and highest possible value, as 0:5.')
    return low, high
