"""The one CSV writer. A spreadsheet opens its cells as text or numbers, never as formulas."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from workbench.records.jsontext import Json, as_label

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Json]]) -> Iterator[str]:
    """Write these as UTF-8 with `newline=""`. The leading BOM is how Excel knows the encoding."""
    yield "\ufeff"
    line = io.StringIO()
    # Quoting all text keeps a cell whole where a spreadsheet splits on semicolons or tabs.
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        writer.writerow(map(cell, row))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def cell(value: Json) -> str | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = "" if value is None else as_label(value).replace("\0", "\ufffd")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
