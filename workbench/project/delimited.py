"""The rows of a CSV or TSV file."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from workbench.project.files import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_table_size
from workbench.records.errors import UsageError

_SAMPLE_CHARACTERS = 8000
# Room for a title and a header, which do not count as rows of data.
_ROWS_ABOVE_DATA = 50


def delimiter_of(text: str) -> str:
    sample = text[:_SAMPLE_CHARACTERS]
    if ";" not in sample and "\t" not in sample:
        return ","
    from clevercsv import Detector  # Takes a quarter of a second to load.

    dialect = Detector().detect(sample, delimiters=[",", ";", "\t"])
    return (dialect and dialect.delimiter) or ","


def delimited_rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, after the line that it starts on."""
    may_pass_a_limit = (
        max(text.count("\n"), text.count("\r")) > MAX_ROWS or text.count(delimiter) > MAX_CELLS - MAX_ROWS
    )
    content = text.encode(errors="replace")
    if may_pass_a_limit:
        # Found out before any row is held.
        for count, (_, row) in enumerate(_rows(path, content, delimiter), -_ROWS_ABOVE_DATA):
            check_table_size(path, max(count, 1), len(row))
    return _rows(path, content, delimiter)


def _rows(path: Path, content: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_BYTES)
    # StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if row and (row[0].strip() or "".join(row).strip()):
                if len(row) > MAX_COLUMNS:
                    check_table_size(path, 1, len(row))
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {line}: the quotes of a cell do not match ({error}). "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from error
