"""A dataset: JSONL with an object to a case, or a table with a row to a case."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import msgspec

from workbench.project.jsonfile import is_json, read_objects
from workbench.project.tables import Table, read_table
from workbench.project.text import UNICODE, Encoding
from workbench.project.yamlfile import shown_path
from workbench.records.cases import Case, Suite
from workbench.records.digests import digest, short_digest
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label, preview
from workbench.records.suites import suite_of

type Row = dict[str, Json]
type Place = Callable[[int], str]

_NESTED = ("input", "expected", "metadata", "output")
_KEYS = {"id", "group_id", "time_order", "initial_state", *_NESTED}


@dataclass(frozen=True)
class Dataset:
    suite: Suite
    cases: list[Case]
    notes: tuple[str, ...] = ()
    """What the user should hear of how it was read."""
    text_cells: bool = False


def read_dataset(path: Path, encoding: Encoding = UNICODE) -> Dataset:
    rows, place, notes = read_rows(path, encoding)
    dataset = dataset_of(path.stem, rows, place)
    return Dataset(dataset.suite, dataset.cases, (*notes, *dataset.notes), text_cells=not is_json(path))


def read_rows(path: Path, encoding: Encoding = UNICODE) -> tuple[list[Row], Place, tuple[str, ...]]:
    """The file's cases as mappings, the place of each, and notes on how it was read."""
    path = Path(shown_path(path))
    if is_json(path):
        rows, lines = read_objects(path, encoding)
        return with_standard_keys(rows), lambda index: f"{path}:{lines[index]}", ()
    table = read_table(path, encoding)
    lines = table.lines
    return _rows_of(table), lambda index: f"{path}:{lines[index]}", table.notes


def dataset_of(name: str, rows: Sequence[Row], place: Place) -> Dataset:
    if not rows:
        raise UsageError("The dataset has no cases. Give it at least one.")
    keys = set().union(*rows)
    if "initial_state" in keys:
        raise UsageError(
            f'{place(0)}: "initial_state" is a feature of the published engine that the workbench does not have. '
            "Move it into the input."
        )
    ordered = _on_all_or_none("time_order", rows, place) if "time_order" in keys else False
    if "group_id" in keys:
        _on_all_or_none("group_id", rows, place)
    try:
        ids, notes = _ids(rows, place)
        cases = [_case(case_id, row, index, place) for index, (case_id, row) in enumerate(zip(ids, rows, strict=True))]
        suite = suite_of(name, cases, time_ordered=ordered)
    except RecursionError:
        raise UsageError(f"A case of the dataset {name} is nested too deeply. Flatten it.") from None
    if unread := sorted(keys - _KEYS):
        notes += (_unread_note(unread, rows, place),)
    return Dataset(suite, cases, notes)


def _unread_note(keys: list[str], rows: Sequence[Row], place: Place) -> str:
    first = next(index for index, row in enumerate(rows) if keys[0] in row)
    meant = get_close_matches(keys[0], ("input", "expected", "metadata", "group_id"), 1, cutoff=0.65)
    remedy = f'Did you mean "{meant[0]}"?' if meant else "To slice by a key, put it under metadata."
    return f"{place(first)}: the dataset's {preview(', '.join(keys))} is not read. {remedy}"


def _case(case_id: str, row: Row, index: int, place: Place) -> Case:
    given, metadata, group = row.get("input"), row.get("metadata"), row.get("group_id")
    if given is None:
        raise UsageError(f'{place(index)}: this case has no "input". Add what the system should be called with.')
    if metadata is not None and not isinstance(metadata, dict):
        raise UsageError(f'{place(index)}: "metadata" is not an object. Write it like {{"topic": "billing"}}.')
    group = None if group is None else _name("group_id", group, index, place)
    return Case(case_id, given, row.get("expected"), metadata or {}, group)


def _name(key: str, value: Json, index: int, place: Place) -> str:
    if type(value) is str and value:
        return value
    if type(value) is int or (type(value) is float and value.is_integer()):
        return as_label(value)
    raise UsageError(f'{place(index)}: "{key}" is {preview([value])[1:-1]}. Write text or a whole number.')


def _ids(rows: Sequence[Row], place: Place) -> tuple[list[str], tuple[str, ...]]:
    derived: Counter[str] = Counter()

    def from_content(row: Row) -> str:
        name = f"case-{short_digest(digest('case', [row.get('input'), row.get('expected')]))}"
        derived[name] += 1
        return name if derived[name] == 1 else f"{name}-{derived[name]}"

    ids = [
        from_content(row) if (given := row.get("id")) is None else _name("id", given, index, place)
        for index, row in enumerate(rows)
    ]
    if len(set(ids)) < len(ids):
        first: dict[str, int] = {}
        again = next(index for index, name in enumerate(ids) if first.setdefault(name, index) != index)
        raise UsageError(
            f'{place(again)}: the id "{preview(ids[again])}" is already at {place(first[ids[again]])}. '
            "Give each case its own."
        )
    note = f"Cases with no id ({derived.total():,}) got one from their content, so editing one makes it a new case."
    return ids, (note,) if derived else ()


def _on_all_or_none(key: str, rows: Sequence[Row], place: Place) -> bool:
    present = [row.get(key) is not None for row in rows]
    if any(present) and not all(present):
        raise UsageError(f'{place(present.index(False))}: this case has no "{key}", but others do. Give it to all.')
    return present[0]


def _standard(key: str) -> str:
    """`Expected`, `Case ID` and `Input.text` as we spell them; any other name as it is."""
    head, dot, rest = key.strip().partition(".")
    head = head.lower().replace(" ", "_")
    head = "id" if head == "case_id" else head
    return f"{head}{dot}{rest}" if head in (_NESTED if dot else _KEYS) else key


def with_standard_keys(rows: list[Row]) -> list[Row]:
    keys = set().union(*rows)
    renamed = {key: _standard(key) for key in keys - _KEYS if _standard(key) in _KEYS}
    if not renamed:
        return rows
    return [{renamed[key]: row[key] for key in renamed if key in row} | _without(row, renamed) for row in rows]


def _without(row: Row, keys: dict[str, str]) -> Row:
    return {key: value for key, value in row.items() if key not in keys}


def _rows_of(table: Table) -> list[Row]:
    """`input.question` is a key of the input, and a column of any unknown name is metadata."""
    names = [_standard(name) for name in table.by_name()]
    heads = [name.partition(".")[0] for name in names]
    for name in names:
        if names.count(name) > 1 or (name in _NESTED and name != "metadata" and heads.count(name) > 1):
            raise UsageError(f'{table.path}: more than one column gives "{name}". Keep one, or name each {name}.KEY.')
    if not {"input", "output"} & set(heads):
        raise UsageError(
            f'{table.path} has no column "input"; it has {preview(", ".join(table.header))}. '
            "Name one input, or several like input.question."
        )
    rows: list[Row] = [{} for _ in table.lines]
    # Whole values first, so that the other columns can add keys to metadata.
    for name, head, column in sorted(zip(names, heads, table.columns, strict=True), key=lambda c: c[0] not in _KEYS):
        head, key = (head, name.partition(".")[2]) if name in _KEYS or head in _NESTED else ("metadata", name)
        for row, cell in zip(rows, column, strict=True):
            # Spaces around a name or a label are slips; in what a system reads or wrote they may matter.
            value = cell.strip() if isinstance(cell, str) and head in ("id", "group_id", "metadata") else cell
            value = _cell(value) if head in _NESTED else value
            if not key:
                row[head] = value
            elif value is not None or head == "input":
                _put(row, head, key, "" if value is None else value)
    return rows


def _put(row: Row, head: str, key: str, value: Json) -> None:
    if row.get(head) is None:
        row[head] = {}
    if isinstance(row[head], dict):
        row[head][key] = value


def _cell(cell: Json) -> Json:
    """A cell is text, unless it holds a JSON object or array."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(cell)
    return cell.replace("\r\n", "\n") if isinstance(cell, str) else cell
