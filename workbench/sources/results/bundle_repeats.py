"""Every repeat of a bundle's cases. A bundle holds the first, and only names the records of the others.

A record's name is the digest of its content, so it may be taken from another case's line or from any store.
"""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench.records.cases import Artifact, Case, ExecutionStatus, Measurement
from workbench.records.jsontext import Json
from workbench.sources.published import shapes
from workbench.sources.published.observations import artifacts_of, measurement_of
from workbench.sources.published.source import Source, UnknownVersionError
from workbench.store.paths import Paths

_NO_EXECUTION = shapes.Execution()


class _Scenario(Case, frozen=True):
    time_order: Json = None


class _Execution(shapes.Execution, frozen=True, kw_only=True):
    status: ExecutionStatus


class Line(Struct):
    """Of `cases.jsonl`."""

    scenario: _Scenario
    link: shapes.Link | None = None
    execution: _Execution | None = None
    judgments: dict[str, shapes.Judgment] = {}
    artifacts: dict[str, list[Json]] = {}


@dataclass(frozen=True)
class Answer:
    """One repeat of the case on one line."""

    line: int
    repeat: int
    status: ExecutionStatus | None
    """None if the case was never run."""
    execution: shapes.Execution
    artifacts: tuple[Artifact, ...]
    measurements: dict[str, Measurement]


def answers_of(folder: Path, lines: list[Line]) -> tuple[list[Answer], Literal["verdicts", "outputs"] | None]:
    """Also what could not be found of the later repeats."""
    later = [
        (index, number, repeat)
        for index, line in enumerate(lines)
        for number, repeat in enumerate(line.link.extra if line.link else (), 1)
    ]
    executions, judgments, artifacts = _stored_beside(folder, [repeat for _, _, repeat in later])
    for line in lines:
        if line.link:
            judgments |= {
                key: line.judgments[name] for name, key in line.link.judgment_ids.items() if name in line.judgments
            }
    answers = [_first_answer(index, line) for index, line in enumerate(lines)]
    if any(key not in judgments for _, _, repeat in later for key in repeat.judgment_ids.values()):
        # The verdicts that were found are those that agree with a first repeat, and using them would hide flaky cases.
        return answers, "verdicts"
    for index, number, repeat in later:
        execution = executions.get(repeat.execution_id, _NO_EXECUTION)
        kept = tuple(artifacts[ref.digest] for ref in execution.artifacts if ref.digest in artifacts)
        measurements = {name: measurement_of(judgments[key]) for name, key in repeat.judgment_ids.items()}
        answers.append(Answer(index, number, repeat.execution_status, execution, kept, measurements))
    return answers, None if all(repeat.execution_id in executions for _, _, repeat in later) else "outputs"


def _first_answer(index: int, line: Line) -> Answer:
    artifacts = tuple(Artifact(kind, payload) for kind, payloads in line.artifacts.items() for payload in payloads)
    measurements = {name: measurement_of(judgment) for name, judgment in line.judgments.items()}
    status = line.execution.status if line.execution else None
    return Answer(index, 0, status, line.execution or _NO_EXECUTION, artifacts, measurements)


def _stored_beside(
    folder: Path, repeats: list[shapes.Repeat]
) -> tuple[dict[str, shapes.Execution], dict[str, shapes.Judgment], dict[str, Artifact]]:
    """What the store of the project around the bundle has of these repeats."""
    project = next((paths for root in folder.resolve().parents if (paths := Paths(root)).published.is_file()), None)
    if repeats and project:
        with suppress(sqlite3.Error, OSError, UnknownVersionError), closing(Source(project)) as source:
            executions = source.get_many("executions", [each.execution_id for each in repeats], shapes.Execution)
            judgment_ids = [key for each in repeats for key in each.judgment_ids.values()]
            artifact_ids = [ref.digest for each in executions.values() for ref in each.artifacts]
            return (
                executions,
                source.get_many("judgments", judgment_ids, shapes.Judgment),
                artifacts_of(source, artifact_ids),
            )
    return {}, {}, {}
