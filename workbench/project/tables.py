"""A CSV, TSV, JSONL or xlsx file, as people save it, as named columns. Each row keeps its line for messages."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path
from statistics import median_high

from workbench.project.delimited import delimited_rows, delimiter_of
from workbench.project.files import check_table_size, no_rows, row_word
from workbench.project.jsonfile import JSON_SUFFIXES, is_json, read_objects
from workbench.project.text import UNICODE, Encoding, read_text
from workbench.project.workbook import workbook_rows
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", *JSON_SUFFIXES)

_SAMPLE_ROWS = 50
_BATCH_ROWS = 2000
_Rows = Iterator[tuple[int, list[Json]]]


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

    @property
    def place(self) -> Callable[[int], str]:
        """Names a row. Keeping it does not keep the cells in memory."""
        path, lines = self.path, self.lines
        return lambda row: f"{path}, {row_word(path)} {lines[row]}"

    def by_name(self) -> dict[str, list[Json]]:
        for name, count in Counter(self.header).items():
            if count > 1:
                raise UsageError(f"{self.path}: {count} columns are named {name!r}. Give each its own name.")
        return dict(zip(self.header, self.columns, strict=True))

    def records(self) -> list[dict[str, Json]]:
        names = list(self.by_name())
        return [dict(zip(names, row, strict=True)) for row in zip(*self.columns, strict=True)]


def read_table(path: Path, encoding: Encoding = UNICODE) -> Table:
    """Any kind of table, by its extension. It has at least one row."""
    if is_json(path):
        return table_of(path, *read_objects(path, encoding))
    if path.suffix.lower() == ".xlsx":
        return _under_header(path, *workbook_rows(path))
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{path}: this kind of file is not read. Save it as .csv, .tsv, .jsonl or .xlsx.")
    # NUL is the padding of fixed-width exports, never content.
    text = read_text(path, encoding).replace("\0", "")
    delimiter = delimiter_of(text)
    return _under_header(path, delimited_rows(path, text, delimiter), delimiter=delimiter)


def table_of(path: Path, objects: list[dict[str, Json]], lines: Sequence[int]) -> Table:
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    check_table_size(path, len(objects), len(keys))
    header = [key.strip() or f"column_{index}" for index, key in enumerate(keys, 1)]
    return Table(path, header, [[each.get(key) for each in objects] for key in keys], lines)


def _under_header(path: Path, rows: _Rows, notes: tuple[str, ...] = (), delimiter: str | None = None) -> Table:
    first = list(islice(rows, _SAMPLE_ROWS))
    if not first:
        raise no_rows(path)
    top = _header_row([row for _, row in first])
    header_line, header_cells = first[top]
    if top:
        notes += (f"Took {row_word(path)} {header_line} as the header, and passed over what is above it.",)
    header = [as_label(cell).strip() for cell in header_cells]
    # Files that were joined end to end repeat their header.
    below = (each for each in chain(first[top + 1 :], rows) if each[1] != header_cells or len(header) == 1)
    columns, lines = _columns(path, _evened(path, below, len(header)), len(header))
    if not lines:
        raise no_rows(path)
    kept = [index for index, name in enumerate(header) if name or any(cell is not None for cell in columns[index])]
    names = [header[index] or f"column_{index + 1}" for index in kept]
    return Table(path, names, [columns[index] for index in kept], lines, delimiter, notes)


def _header_row(rows: list[list[Json]]) -> int:
    """The first row that is about as full as the table; those above it are a title or export details."""
    counts = [_filled(row) for row in rows]
    width = median_high(counts)
    enough = min(width, max(3, width // 2 + 1))
    # pandas leaves the first name empty, above its index.
    return next(index for index, count in enumerate(counts) if count + (count > 1 and rows[index][0] == "") >= enough)


def _filled(row: Sequence[object]) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in row)


def _evened(path: Path, rows: _Rows, width: int) -> _Rows:
    """Empty cells at the end of a row may be left off, but a last row that alone is short was cut."""

    def uneven(line: int, row: list[Json], remedy: str) -> UsageError:
        return UsageError(f"{path}, line {line}: the header has {width} columns, but this row has {len(row)}. {remedy}")

    uneven_rows = 0
    line, row = 0, [""] * width
    for line, row in rows:
        if len(row) == width:
            yield line, row
        elif _filled(row[width:]):
            raise uneven(line, row, "Put quotes around each cell that contains the separator.")
        else:
            uneven_rows += 1
            yield line, row[:width] + [""] * (width - len(row))
    if len(row) < width and uneven_rows == 1:
        raise uneven(line, row, "The file may be cut short. Complete the row, or remove it.")


def _columns(path: Path, rows: _Rows, width: int) -> tuple[list[list[Json]], Sequence[int]]:
    """A batch at a time, and with equal texts as one object, since a million rows would take gigabytes."""
    columns: list[list[Json]] = [[] for _ in range(width)]
    lines = array("L")
    for batch in batched(rows, _BATCH_ROWS, strict=False):
        numbers, batch_rows = zip(*batch, strict=True)
        lines.extend(numbers)
        check_table_size(path, len(lines), width)
        for column, cells in zip(columns, zip(*batch_rows, strict=True), strict=True):
            texts: dict[str, str | None] = {"": None}
            column += [texts.setdefault(cell, cell) if type(cell) is str else cell for cell in cells]
    return columns, lines
