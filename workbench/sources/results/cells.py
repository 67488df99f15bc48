"""Verdicts and numbers as people and spreadsheets write them. What could mean two things is refused."""

import math
import re
from collections.abc import Callable
from contextlib import suppress

from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label, preview

_VERDICTS = {
    **dict.fromkeys(("true", "pass", "passed", "yes", "correct", "✓", "✔", "✅"), 1.0),
    **dict.fromkeys(("false", "fail", "failed", "no", "incorrect", "✗", "✘", "❌"), 0.0),
}
_BLANKS = {"", "-", "–", "—", "na", "n/a", "<na>", "nan", "null", "none", "inf", "-inf", "infinity", "-infinity"}
_UNMEASURED = {"error", "errored", "timeout", "skipped"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|[a-z/0]+[!?])")
_UNIT = re.compile(r"^\$\s*|\s*[$%]$")
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_WITH_POINT = re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?")


def _word(cell: Json) -> str:
    return as_label(cell).strip().lower()


def is_blank(cell: Json) -> bool:
    return cell is None or _word(cell) in _BLANKS or bool(_SPREADSHEET_ERROR.fullmatch(_word(cell)))


def is_missing(cell: Json) -> bool:
    return is_blank(cell) or _word(cell) in _UNMEASURED


def verdict_of(cell: Json) -> float | None:
    return _VERDICTS.get(_word(cell))


def is_number(cell: Json) -> bool:
    return any(_readings(_word(cell)))


def has_decimal_comma(cell: Json) -> bool:
    with_point, with_comma = _readings(_word(cell))
    return with_comma is not None and with_point is None


def _readings(word: str) -> tuple[str | None, str | None]:
    """The number as Python writes it, if a point is the decimal mark and if a comma is."""
    digits = _SPACED.sub("", _UNIT.sub("", word.replace("−", "-")))
    if not re.match(r"[-+]?[.,]?\d", digits):
        return None, None
    return (
        digits.replace(",", "") if _WITH_POINT.fullmatch(digits) else None,
        digits.replace(".", "").replace(",", ".") if _WITH_COMMA.fullmatch(digits) else None,
    )


def numbers_of(
    cells: list[Json], column: str, place: Callable[[int], str], *, commas_nearby: bool = False
) -> dict[int, float]:
    """By row, the cells that have a value; a verdict is 1 or 0. `commas_nearby` makes 1.234 doubtful too."""
    if not commas_nearby:
        with suppress(ValueError, TypeError, OverflowError):
            return {
                row: number
                for row, cell in enumerate(cells)
                if cell is not None and math.isfinite(number := float(cell))
            }
    words = cells if set(map(type, cells)) == {str} else list(map(as_label, cells))

    def refuse(word: str, cause: str) -> UsageError:
        return UsageError(f'{place(words.index(word))}: {column} is "{preview(word)[:60]}", {cause}')

    values = _word_values(list(dict.fromkeys(words)), refuse, commas_nearby)
    return {row: values[word] for row, word in enumerate(words) if word in values}


def _word_values(words: list[str], refuse: Callable[[str, str], UsageError], commas_nearby: bool) -> dict[str, float]:
    values = {word: verdict for word in words if (verdict := verdict_of(word)) is not None}
    readings = {word: _readings(_word(word)) for word in words if word not in values and not is_missing(word)}
    for word, both in readings.items():
        if not any(both):
            raise refuse(
                word,
                "which is neither a number nor a verdict. Correct the cell, or empty it to count the case as "
                "missing. If the column is not a score, read it with --as COLUMN=metadata.",
            )
    marks = {both.index(None): word for word, both in readings.items() if None in both}
    if len(marks) == 2:
        raise refuse(marks[0], f'but another row has "{marks[1]}". Use one decimal mark throughout.')
    doubtful = [word for word, both in readings.items() if both[0] != both[1] and ("," in word or commas_nearby)]
    if doubtful and not marks:
        raise refuse(
            doubtful[0],
            "which could be a decimal or a number of thousands. "
            "Save it as .xlsx, or with a decimal point and no thousands separator.",
        )
    for word, both in readings.items():
        number = float(both[0 in marks] or "nan") / (100 if word.strip().endswith("%") else 1)
        if math.isfinite(number):
            values[word] = number
    return values
