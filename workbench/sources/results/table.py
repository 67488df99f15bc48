"""A plain table: one row for each case, or for each repeat of a case."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import cast

from workbench.project.tables import Table
from workbench.records.cases import Fault
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.cells import decimal_marks, is_error, numbers_of
from workbench.sources.results.columns import RATIONALE, SINGLE_ROLES, USAGE_ROLES, Column, columns_in
from workbench.sources.results.messages import conversation_of
from workbench.sources.results.options import ImportOptions
from workbench.sources.results.shape import Results, Score, content_id
from workbench.sources.results.summaries import rows_above_summary, summary_note

_NUMERIC = ("criterion", "measure", *USAGE_ROLES)
_MAX_SYSTEMS = 200
_SLOWEST_LIKELY_SECONDS = 100


def read(table: Table, options: ImportOptions, *, may_end_in_summary: bool = True) -> list[Results]:
    columns = columns_in(table, options)
    _check_roles(table, columns, options)
    if may_end_in_summary and (cases := rows_above_summary(table, columns)) < len(table.lines):
        table = replace(table, notes=(*table.notes, summary_note(table, cases)))
        table, columns = _part(table, columns, range(cases))
    by_role = {column.role: column for column in columns}
    if "system" not in by_role:
        return [_results(table, columns, table.path.stem)]
    systems: dict[str, list[int]] = {}
    for row, name in enumerate(required_labels(by_role["system"], table)):
        systems.setdefault(name, []).append(row)
    if len(systems) > _MAX_SYSTEMS:
        raise UsageError(f"{table.path} names more than the limit of {_MAX_SYSTEMS} systems. Split it.")
    return [_results(*_part(table, columns, members), name) for name, members in systems.items()]


def required_labels(column: Column, table: Table) -> list[str]:
    labels = _labels(column.cells)
    if None in labels:
        raise UsageError(f"{table.place(labels.index(None))}: {column.header} is empty. Fill it in, or remove the row.")
    return cast("list[str]", labels)


def _labels(cells: list[Json]) -> list[str | None]:
    """Trimmed, and with accents composed, so that a name is the same from any keyboard."""
    texts = ("" if cell is None else cell if type(cell) is str else as_label(cell) for cell in cells)
    return [unicodedata.normalize("NFC", text.strip()) or None for text in texts]


def _part(table: Table, columns: list[Column], rows: Sequence[int]) -> tuple[Table, list[Column]]:
    lines = [table.lines[row] for row in rows]
    return replace(table, lines=lines), [replace(each, cells=[each.cells[row] for row in rows]) for each in columns]


def _check_roles(table: Table, columns: list[Column], options: ImportOptions) -> None:
    roles = [column.role for column in columns]
    headers = ", ".join(column.header for column in columns[:30])
    if options.id and "id" not in roles:
        raise UsageError(f'{table.path} has no column "{options.id}". Its columns are: {headers}.')
    if "id" not in roles and "input" not in roles:
        raise UsageError(
            f"{table.path} has no column case_id, id or input, and cases are never paired by their position. "
            f"Name the column that identifies them with --id. Its columns are: {headers}."
        )
    seen: dict[tuple[str, str], str] = {}
    for column in columns:
        key = ("role", column.role) if column.role in SINGLE_ROLES else ("name", column.name)
        if key in seen and column.role != "ignore":
            raise UsageError(
                f'{table.path}: the columns "{seen[key]}" and "{column.header}" are both read as {key[1]}. '
                "Rename one, or leave it out with --as COLUMN=ignore."
            )
        if column.role != "ignore":
            seen[key] = column.header


def _results(table: Table, columns: list[Column], system: str) -> Results:
    by_role = {column.role: column for column in columns}

    def cells(role: str) -> list[Json] | None:
        return by_role[role].cells if role in by_role else None

    results = Results(
        table.path,
        "table",
        system,
        _ids(table, by_role),
        table.place,
        inputs=cells("input"),
        expected=cells("expected"),
        outputs=cells("output"),
        roles={column.header: column.role for column in columns},
        notes=list(table.notes),
    )
    marks = decimal_marks(cell for each in columns if each.role in _NUMERIC for cell in each.cells[:100])
    # Spreadsheets separate with semicolons where the decimal mark is a comma.
    marks |= {","} if table.delimiter == ";" else set()
    for column in columns:
        if column.role in _NUMERIC:
            _add_numbers(results, column, numbers_of(column.cells, column.header, table.place, marks))
        else:
            _add_text(results, column, table)
    _add_rationales(results, columns)
    return results


def _add_rationales(results: Results, columns: list[Column]) -> None:
    for column in columns:
        explained = RATIONALE.fullmatch(column.name) if column.role == "rationale" else None
        if explained and explained[1] in results.scores:
            texts = {row: as_label(cell) for row, cell in enumerate(column.cells) if cell is not None}
            results.scores[explained[1]].rationales = texts
        elif column.role == "rationale":
            results.metadata[column.name], results.roles[column.header] = column.cells, "metadata"


def _ids(table: Table, by_role: dict[str, Column]) -> list[str]:
    if "id" in by_role:
        ids = required_labels(by_role["id"], table)
        # pandas writes whole numbers as 12.0 once a column has held a gap.
        return [each[:-2] for each in ids] if all(re.fullmatch(r"\d+\.0", each) for each in ids) else ids
    return list(map(content_id, required_labels(by_role["input"], table)))


def _add_text(results: Results, column: Column, table: Table) -> None:
    if column.role == "repeat":
        results.repeats = list(required_labels(column, table))
    elif column.role == "group":
        results.groups = _labels(column.cells)
        results.metadata[column.name] = list(results.groups)
    elif column.role == "error":
        results.errors = [None if cell is None else _fault(cell) for cell in column.cells]
    elif column.role == "messages":
        results.artifacts = [conversation_of(cell) for cell in column.cells]
    elif column.role == "metadata":
        results.metadata[column.name] = [cell.strip() or None if type(cell) is str else cell for cell in column.cells]


def _fault(cell: Json) -> Fault | None:
    if not is_error(cell):
        return None
    return Fault("Error", as_label(cell.get("message", cell) if isinstance(cell, dict) else cell))


def _add_numbers(results: Results, column: Column, numbers: list[float | None]) -> None:
    if column.role == "criterion":
        results.scores[column.name] = Score(numbers, "binary")
    elif column.role == "measure":
        results.scores[column.name] = Score(numbers, "score" if column.chosen else None)
    else:
        _add_usage(results, column, numbers)


def _add_usage(results: Results, column: Column, numbers: list[float | None]) -> None:
    low, high = column.range or (0, math.inf)
    for row, number in enumerate(numbers):
        if number is not None and (number < 0 or not low <= number <= high):
            cause = "but it cannot be negative" if number < 0 else f"outside its range of {low:g} to {high:g}"
            raise UsageError(
                f"{results.place(row)}: {column.header} is {number:g}, {cause}. "
                "Correct it, or empty the cell if the value is unknown."
            )
    source = column.role
    if source == "latency_s":
        source, low, high = "latency_ms", low * 1000, high * 1000
        numbers = [seconds and seconds * 1000 for seconds in numbers]
    elif column.key == "latency" and not column.chosen:
        _check_milliseconds(results, column, [number for number in numbers if number is not None])
    results.usage[source] = numbers
    if column.range:
        results.usage_ranges[source] = (float(low), float(high))


def _check_milliseconds(results: Results, column: Column, numbers: list[float]) -> None:
    if numbers and median(numbers) < _SLOWEST_LIKELY_SECONDS:
        raise UsageError(
            f"{results.path}: {column.header} has no unit, and values near {median(numbers):g} could be seconds or "
            f"milliseconds. Add --as {column.name}=latency_s or --as {column.name}=latency_ms."
        )
