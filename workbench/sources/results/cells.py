"""Verdicts and numbers as people and spreadsheets write them. What could mean two things is refused."""

import math
import re
from collections.abc import Callable, Iterable, Set
from contextlib import suppress

from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label, preview

_VERDICTS = {
    **dict.fromkeys(("true", "pass", "passed", "yes", "correct", "✓", "✔", "✅"), 1.0),
    **dict.fromkeys(("false", "fail", "failed", "no", "incorrect", "✗", "✘", "❌"), 0.0),
    # A spreadsheet saves TRUE and FALSE in its own language.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "prawda", "истина"), 1.0),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar", "fałsz", "ложь"), 0.0),
    "y": 1.0,
    "n": 0.0,
}
_BLANKS = {"", "-", "–", "—", "na", "n/a", "<na>", "nan", "null", "none", "inf", "-inf", "infinity", "-infinity"}
_UNMEASURED = {"error", "errored", "timeout", "skipped"}
_NO_ERROR = {"0", "0.0", "false", "no", "n", "ok", "success", "no error"}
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


def is_error(cell: Json) -> bool:
    """Whether a cell of a column of errors reports one."""
    return bool(cell) and not is_blank(cell) and _word(cell) not in _NO_ERROR


def is_fraction(cell: Json) -> bool:
    return is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", _word(cell)))


def verdict_of(cell: Json) -> float | None:
    return _VERDICTS.get(_word(cell))


def is_number(cell: Json) -> bool:
    return any(_readings(_word(cell)))


def decimal_marks(cells: Iterable[Json]) -> set[str]:
    """The marks that these cells can only be using for decimals."""
    return {mark for cell in cells if (mark := _mark(_readings(_word(cell))))}


def _mark(readings: tuple[str | None, str | None]) -> str | None:
    with_point, with_comma = readings
    return None if (with_point is None) == (with_comma is None) else "," if with_point is None else "."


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
    cells: list[Json], column: str, place: Callable[[int], str], nearby: Set[str] = frozenset()
) -> list[float | None]:
    """A verdict is 1 or 0, and a cell with no value is None.

    `nearby` are the decimal marks of the rest of the file. A comma among them makes 1.234 doubtful.
    """
    if "," not in nearby or "." in decimal_marks(cells[:100]):
        with suppress(ValueError, TypeError, OverflowError):
            return [number if cell is not None and math.isfinite(number := float(cell)) else None for cell in cells]
    words = [cell if type(cell) is str else as_label(cell) for cell in cells]

    def refuse(word: str, cause: str) -> UsageError:
        return UsageError(f'{place(words.index(word))}: {column} is "{preview(word)[:60]}", {cause}')

    values = _word_values(list(dict.fromkeys(words)), refuse, nearby)
    return list(map(values.get, words))


def _word_values(words: list[str], refuse: Callable[[str, str], UsageError], nearby: Set[str]) -> dict[str, float]:
    values = {word: verdict for word in words if (verdict := verdict_of(word)) is not None}
    readings = {word: _readings(_word(word)) for word in words if word not in values and not is_missing(word)}
    for word, both in readings.items():
        if not any(both):
            raise refuse(
                word,
                "which is neither a number nor a verdict. Correct the cell, or empty it to count the case as "
                "missing. If the column is not a score, read it with --as COLUMN=metadata.",
            )
    shares = {word.strip().endswith("%"): word for word in readings if re.search("[1-9]", word)}
    if len(shares) == 2:
        raise refuse(shares[False], f'but another row has "{shares[True]}". Write a percent sign on all or on none.')
    marks = {mark: word for word, both in readings.items() if (mark := _mark(both))}
    if len(marks) == 2:
        raise refuse(marks[","], f'but another row has "{marks["."]}". Use one decimal mark throughout.')
    doubtful = [word for word, both in readings.items() if both[0] != both[1] and ("," in word or "," in nearby)]
    if doubtful and not marks and nearby != {"."}:
        raise refuse(
            doubtful[0],
            "which could be a decimal or a number of thousands. "
            "Save it as .xlsx, or with a decimal point and no thousands separator.",
        )
    for word, both in readings.items():
        number = float(both["," in marks] or "nan") / (100 if word.strip().endswith("%") else 1)
        if math.isfinite(number):
            values[word] = number
    return values
