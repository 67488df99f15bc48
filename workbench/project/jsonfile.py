"""JSON and JSONL files, as Python programs write them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from workbench.project.files import check_table_size, no_rows, row_word
from workbench.project.text import UNICODE, Encoding, read_text
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, storable

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_NESTING = 200

_decode = msgspec.json.Decoder().decode


def is_json(path: Path) -> bool:
    return path.suffix.lower() in JSON_SUFFIXES


def read_objects(path: Path, encoding: Encoding = UNICODE) -> tuple[list[dict[str, Json]], Sequence[int]]:
    """The objects of a JSONL file and their lines. One JSON document or array is accepted too."""
    text = read_text(path, encoding).replace("\r\n", "\n").replace("\r", "\n")
    if not (start := re.search(r"\S.*", text)):
        raise no_rows(path)
    first = start[0].strip()
    if first.startswith("[") or first == "{" or (path.suffix.lower() == ".json" and not first.endswith("}")):
        document = parse_json(text, path)
        objects = document if isinstance(document, list) else [document]
        check_table_size(path, len(objects), 1)
        # The items of an array have no lines of their own, so they are counted instead.
        lines = list(range(1, len(objects) + 1))
    else:
        # Blank lines count, so that the text is never split into more pieces than memory holds.
        check_table_size(path, text.count("\n", 0, -1) + 1, 1)
        # Not splitlines(): JSON strings may hold U+2028 and its like unescaped.
        texts = text.split("\n")
        lines = [number for number, line in enumerate(texts, 1) if line and not line.isspace()]
        objects = [parse_json(texts[line - 1], path, line) for line in lines]
    if set(map(type, objects)) != {dict}:
        line = next(line for line, each in zip(lines, objects, strict=True) if not isinstance(each, dict))
        raise UsageError(f'{path}, {row_word(path)} {line}: this is not an object. Write it as {{"id": ...}}.')
    return objects, lines


def parse_json(text: str | bytes, place: object, line: int = 1) -> Json:
    """NaN and infinities read as null. `line` is where the text starts."""
    try:
        try:
            value = _decode(text)
        except msgspec.DecodeError:
            value = storable(json.loads(text), MAX_NESTING + 1)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{place}, line {line + error.lineno - 1}: this is not valid JSON ({error.msg}, at column {error.colno}). "
            "Correct it, or export the file again."
        ) from error
    except RecursionError as error:
        raise _too_deep(place, line) from error
    except ValueError as error:
        raise UsageError(f"{place}, line {line}: the JSON cannot be read ({error}). Export it again.") from error
    if len(text) > 2 * MAX_NESTING and _openings(text) > MAX_NESTING and _nesting(value) > MAX_NESTING:
        raise _too_deep(place, line)
    return value


def _openings(text: str | bytes) -> int:
    """A quick bound on the nesting, which spares nearly every line of a table the walk."""
    return text.count("[") + text.count("{") if isinstance(text, str) else len(text)


def _nesting(value: Json) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        depth += 1
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    return depth


def _too_deep(place: object, line: int) -> UsageError:
    return UsageError(f"{place}, line {line}: the JSON is nested too deeply: over {MAX_NESTING} levels. Flatten it.")
