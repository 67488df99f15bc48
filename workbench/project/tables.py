"""Rows of CSV, TSV, JSONL and xlsx files, as people save them, each with its line for messages."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import median_high

from workbench.project.files import MAX_BYTES, open_archive, parse_json, read_bytes, read_utf8
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label

MAX_ROWS = 5_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 100_000_000
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", *JSON_SUFFIXES)

_SAMPLE_CHARACTERS = 8000
_SAMPLE_ROWS = 50
# What spreadsheets and scripts save: Unicode, and the code pages of Windows.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{page}" for page in range(1250, 1258))),
)


@dataclass(frozen=True)
class Table:
    """An empty cell is None. Cells of a CSV file are text; the others keep their JSON types."""

    path: Path
    header: list[str]
    """Trimmed, in the file's own letter case. A name may repeat."""
    columns: list[list[Json]]
    lines: Sequence[int]
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    """What was passed over, such as a title above the header."""

    def place(self, row: int) -> str:
        return f"{self.path}, {_row_word(self.path)} {self.lines[row]}"

    def by_name(self) -> dict[str, list[Json]]:
        for name, count in Counter(self.header).items():
            if count > 1:
                raise UsageError(f"{self.path}: {count} columns are named {name!r}. Give each its own name.")
        return dict(zip(self.header, self.columns, strict=True))

    def records(self) -> list[dict[str, Json]]:
        names = list(self.by_name())
        return [dict(zip(names, row, strict=True)) for row in zip(*self.columns, strict=True)]


def is_json(path: Path) -> bool:
    return path.suffix.lower() in JSON_SUFFIXES


def read_table(path: Path) -> Table:
    """Any kind of table, by its extension. It has at least one row."""
    if is_json(path):
        return table_of(path, *read_objects(path))
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{path}: this kind of file is not read. Save it as .csv, .tsv, .jsonl or .xlsx.")
    return _read_workbook(path) if path.suffix.lower() == ".xlsx" else _read_delimited(path)


def read_objects(path: Path) -> tuple[list[dict[str, Json]], Sequence[int]]:
    """The objects of a JSONL file and their lines. One JSON document or array is accepted too."""
    text = read_utf8(path)
    if not (start := re.search(r"\S.*", text)):
        raise _empty(path)
    first = start[0].strip()
    if first.startswith("[") or first == "{" or (path.suffix.lower() == ".json" and not first.endswith("}")):
        document = parse_json(text, path)
        objects = document if isinstance(document, list) else [document]
        _check_size(path, len(objects), 1)
        # The items of an array have no lines of their own, so they are counted instead.
        lines = list(range(1, len(objects) + 1))
    else:
        # Blank lines count, so that the text is never split into more pieces than memory holds.
        _check_size(path, text.count("\n", 0, -1) + 1, 1)
        # Not splitlines(): JSON strings may hold U+2028 and its like unescaped.
        texts = text.split("\n")
        lines = [number for number, line in enumerate(texts, 1) if line and not line.isspace()]
        objects = [parse_json(texts[line - 1], path, line) for line in lines]
    if set(map(type, objects)) != {dict}:
        line = next(line for line, each in zip(lines, objects, strict=True) if not isinstance(each, dict))
        raise UsageError(f'{path}, {_row_word(path)} {line}: this is not an object. Write it as {{"id": ...}}.')
    return objects, lines


def table_of(path: Path, objects: list[dict[str, Json]], lines: Sequence[int]) -> Table:
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    _check_size(path, len(objects), len(keys))
    return Table(path, [key.strip() for key in keys], [[each.get(key) for each in objects] for key in keys], lines)


def _row_word(path: Path) -> str:
    return {".xlsx": "row", ".json": "item"}.get(path.suffix.lower(), "line")


def _empty(path: Path) -> UsageError:
    return UsageError(f"{path} has no rows of data. Check that the export finished.")


def _check_size(path: Path, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise _empty(path)
    if rows > MAX_ROWS:
        raise UsageError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise UsageError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Leave some out.")
    if rows * columns > MAX_CELLS:
        raise UsageError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Leave out columns, or split it.")


def _read_delimited(path: Path) -> Table:
    # Both are slow to import, and a run on a JSONL dataset needs neither.
    import chardet
    from clevercsv import Detector

    content = read_bytes(path)
    encoding = chardet.detect(content, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    # NUL is the padding of fixed-width exports, never content.
    text = content.decode(encoding, errors="replace").replace("\0", "")
    del content
    dialect = Detector().detect(text[:_SAMPLE_CHARACTERS], delimiters=[",", ";", "\t"])
    delimiter = (dialect and dialect.delimiter) or ","
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS or text.count(delimiter) > MAX_CELLS - MAX_ROWS:
        # It may be past a limit, which is found out without holding its rows.
        deque(_delimited_rows(path, text, delimiter), maxlen=0)
    rows = dict(_delimited_rows(path, text, delimiter))
    unicode = encoding.lower().startswith(("utf", "ascii"))
    notes = (
        ()
        if unicode
        else (f"{path.name} is not UTF-8, and was read as {encoding}. If that is wrong, save it as UTF-8.",)
    )
    return _under_header(path, list(rows.values()), list(rows), delimiter, notes)


def _delimited_rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[Json]]]:
    """Each row that is not blank, after the line that it starts on. It stops at the first one past a limit."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line, rows, cells = 1, -_SAMPLE_ROWS, 0
    try:
        for row in reader:
            if any(row) and not "".join(row).isspace():
                rows, cells = rows + 1, cells + len(row)
                if rows > MAX_ROWS or len(row) > MAX_COLUMNS or cells > MAX_CELLS:
                    _check_size(path, max(rows, 1), len(row))
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {line}: the quotes of a cell do not match ({error}). "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from error


def _read_workbook(path: Path) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open_archive(path) as archive:
        # This reads no more than each part's stated size, so a part that understates it fails here.
        if damaged := archive.testzip():
            raise UsageError(f"{path} is damaged in {damaged}. Save it again.")
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = max(sheets, key=lambda each: (each.width > 1, each.height))
            _check_size(path, sheet.height, sheet.width)
            grid = sheet.to_python()
    except (CalamineError, ValueError, OverflowError) as error:
        raise UsageError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV.") from error
    first_row = (sheet.start or (0, 0))[0] + 1
    kept = {line: list(map(_workbook_cell, row)) for line, row in enumerate(grid, first_row) if _filled(row)}
    notes = (f"Of {len(names)} sheets, read the longest: {sheet.name}.",) if len(names) > 1 else ()
    return _under_header(path, list(kept.values()), list(kept), None, notes)


def _workbook_cell(cell: object) -> Json:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return cell if isinstance(cell, str | int | float) else str(cell)


def _filled(row: Sequence[object]) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in row)


def _header_row(rows: list[list[Json]]) -> int:
    """The first row that is about as full as the table; those above it are a title or export details."""
    counts = [_filled(row) for row in rows[:_SAMPLE_ROWS]]
    width = median_high(counts)
    enough = min(width, max(3, width // 2 + 1))
    # pandas leaves the first name empty, above its index.
    return next(index for index, count in enumerate(counts) if count + (count > 1 and rows[index][0] == "") >= enough)


def _under_header(
    path: Path, rows: list[list[Json]], lines: list[int], delimiter: str | None, notes: tuple[str, ...] = ()
) -> Table:
    _check_size(path, len(rows), 1)
    top = _header_row(rows)
    if top:
        notes += (f"Took {_row_word(path)} {lines[top]} as the header, and passed over what is above it.",)
    header = [as_label(cell).strip() for cell in rows[top]]
    rows, lines = rows[top + 1 :], lines[top + 1 :]
    _check_size(path, len(rows), len(header))
    _even_out(path, rows, lines, len(header))
    columns = [[None if (cell := row[index]) == "" else cell for row in rows] for index in range(len(header))]
    kept = [index for index, name in enumerate(header) if name or any(cell is not None for cell in columns[index])]
    names = [header[index] or f"column_{index + 1}" for index in kept]
    return Table(path, names, [columns[index] for index in kept], lines, delimiter, notes)


def _even_out(path: Path, rows: list[list[Json]], lines: list[int], width: int) -> None:
    """Empty cells at the end of a row may be left off, but a last row that alone is short was cut."""
    uneven = [index for index, row in enumerate(rows) if len(row) != width]
    for index in uneven:
        row = rows[index]
        place = f"{path}, line {lines[index]}: the header has {width} columns, but this row has {len(row)}."
        if _filled(row[width:]):
            raise UsageError(f"{place} Put quotes around each cell that contains the separator.")
        if len(row) < width and uneven == [len(rows) - 1]:
            raise UsageError(f"{place} The file may be cut short. Complete the row, or remove it.")
        row.extend([""] * (width - len(row)))
