"""A case's bodies, laid out for its panel: cut to a readable length, and compared."""

from dataclasses import dataclass

import msgspec

from workbench.actions.case_detail import Attempt, CaseDetail
from workbench.analysis.diffs import Piece, diff
from workbench.records.errors import NotFoundError
from workbench.records.jsontext import Json, as_label, as_text, to_json
from workbench.records.traits import objects, relevant_documents
from workbench.store.cases import CaseRecord
from workbench.web.artifacts import ShownArtifact, show_artifact

SHOWN_CHARACTERS = 20_000
_ARTIFACTS_SHOWN = 50
_BLOCK_CHARACTERS = 50_000
_SHORT_CHARACTERS = 120


@dataclass(frozen=True)
class Body:
    part: str
    """Its name in the address of the whole text."""
    pieces: list[Piece]
    length: int

    @property
    def cut(self) -> bool:
        return self.length > SHOWN_CHARACTERS


@dataclass(frozen=True)
class Panel:
    attempt: Attempt | None
    bodies: dict[str, Body]
    artifacts: list[tuple[ShownArtifact, Body]]
    never_retrieved: list[str]


def panel_of(case: CaseDetail, repeat: int | None, *, raw: bool) -> Panel:
    """By default it shows the first repeat that went the way that the case did."""
    wanted = (each for each in case.attempts if each.observation.repeat == repeat)
    typical = (each for each in case.attempts if each.outcome == case.outcome)
    attempt = next(wanted, None) or next(typical, None) or next(iter(case.attempts), None)
    if raw:
        return Panel(attempt, {"raw": _body("raw", msgspec.json.format(to_json(case), indent=2))}, [], [])
    observation = attempt.observation if attempt else None
    output, artifacts = (observation.output, observation.artifacts) if observation else (None, ())
    parts = {"input": case.input, "expected": case.expected, "output": output, "metadata": case.metadata or None}
    parts["error"] = observation.error.detail if observation and observation.error else None
    bodies = {part: _body(part, value) for part, value in parts.items() if value is not None}
    if case.expected is not None and output is not None:
        bodies |= _compared(case.expected, output, bodies)
    relevant = relevant_documents(case.expected)
    retrievals = [each.payload for each in artifacts if each.kind == "retrieval/v1"]
    retrieved = {as_label(item.get("doc_id")) for payload in retrievals for item in objects(payload, "candidates")}
    shown = [
        (show_artifact(each, artifacts, relevant), _body(f"artifact-{index}", each.payload))
        for index, each in enumerate(artifacts[:_ARTIFACTS_SHOWN])
    ]
    return Panel(attempt, bodies, shown, sorted(relevant - retrieved) if retrievals else [])


def whole_text(record: CaseRecord, part: str, repeat: int) -> str:
    case = record.case
    parts = {"input": case.input, "expected": case.expected, "metadata": case.metadata}
    for observation in (each for each in record.observations if each.repeat == repeat):
        parts |= {"output": observation.output, "error": observation.error and observation.error.detail}
        parts |= {f"artifact-{index}": each.payload for index, each in enumerate(observation.artifacts)}
    if part not in parts:
        raise NotFoundError(f'The case has no part "{part}". Its parts are: {", ".join(parts)}.')
    return as_text(parts[part])


def blocks(text: str) -> list[str]:
    """Blocks that a browser lays out one by one, as they come into view."""
    return [text[start : start + _BLOCK_CHARACTERS] for start in range(0, len(text), _BLOCK_CHARACTERS)]


def _body(part: str, value: Json) -> Body:
    text = as_text(value)
    return Body(part, [Piece(text[:SHOWN_CHARACTERS])], len(text))


def _compared(expected: Json, output: Json, bodies: dict[str, Body]) -> dict[str, Body]:
    """Marks where they differ. Objects are compared key by key, since an output often holds more than is expected."""
    if bodies["expected"].cut or bodies["output"].cut:
        return {}
    if isinstance(expected, dict) and isinstance(output, dict):
        pairs = {
            key: _telling_diff(_member(expected[key]), _member(output[key])) for key in expected.keys() & output.keys()
        }
        marked = (
            _object_pieces(expected, {key: pair[0] for key, pair in pairs.items()}),
            _object_pieces(output, {key: pair[1] for key, pair in pairs.items()}),
        )
    elif isinstance(expected, dict) == isinstance(output, dict):
        marked = _telling_diff(as_text(expected), as_text(output))
    else:
        return {}
    return {
        part: Body(part, pieces, bodies[part].length)
        for part, pieces in zip(("expected", "output"), marked, strict=True)
    }


def _telling_diff(expected: str, output: str) -> tuple[list[Piece], list[Piece]]:
    """Long texts that share less than half are left unmarked: the marks would only make them harder to read."""
    left, right = diff(expected, output)
    length, changed = len(expected) + len(output), sum(len(each.text) for each in left + right if each.changed)
    return (
        ([Piece(expected)], [Piece(output)]) if length > _SHORT_CHARACTERS and changed > length / 2 else (left, right)
    )


def _member(value: Json) -> str:
    """As it stands inside an indented object."""
    return as_text([value])[4:-2]


def _object_pieces(value: dict[str, Json], marked: dict[str, list[Piece]]) -> list[Piece]:
    pieces = []
    for index, (key, member) in enumerate(value.items()):
        pieces += [Piece(f"{',' if index else ''}\n  {to_json(key)}: "), *marked.get(key, [Piece(_member(member))])]
    return [Piece("{"), *pieces, Piece("\n}" if value else "}")]
