"""Rows such as "Total" that people add to a table of cases. A case may have such a name too: a task to write `sum`."""

import re
from collections.abc import Sequence

from workbench.project.files import row_word
from workbench.project.tables import Table
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.cells import is_blank, verdict_of
from workbench.sources.results.columns import Column

_AGGREGATE = r"(totals?|sum|averages?|avg\.?|mean|overall|summary)"
_MEASURE = r"(scores?|accuracy|(pass|success) rate|cost|latency|correct|passed)"
_SUMMARY = re.compile(
    rf"(grand |overall )?{_AGGREGATE}( {_MEASURE})?|accuracy|(pass|success) rate"
    r"|gesamt|summe|mittelwert|moyenne|promedio|合計|平均|总计|итого"
)
# Too likely to be a case's name to begin a summary, but they may go on with one.
_FURTHER = re.compile(r"median|min(imum)?|max(imum)?|count|n|sd|st(an)?d(ard)?\.? ?(dev|deviation)?|stdev|\d\d%")
_CONTENT = ("input", "expected", "output")


def names_a_summary(cell: Json) -> bool:
    return bool(_SUMMARY.fullmatch(_name(cell)))


def summary_note(table: Table, first_row: int) -> str:
    return f"Passed over the summary at the end, from {row_word(table.path)} {table.lines[first_row]}."


def rows_above_summary(table: Table, columns: Sequence[Column]) -> int:
    """How many rows are cases. A row that could be either is refused."""
    by_role = {column.role: column for column in columns}
    names = by_role.get("id") or by_role["input"]
    content = [by_role[role] for role in _CONTENT if role in by_role and by_role[role] is not names]
    scores = [column.cells for column in columns if column.role in ("criterion", "measure")]
    size = len(table.lines)

    def named(row: int, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(_name(names.cells[row]))) and all(is_blank(each.cells[row]) for each in content)

    def doubtful(row: int) -> UsageError:
        return UsageError(
            f'{table.place(row)}: "{as_label(names.cells[row])}" could be a case or a summary. '
            "If it is a summary, remove the row. If it is a case, move it between two other rows."
        )

    if size > 2 and named(0, _SUMMARY) and not any(_is_verdict(cells[0], cells[1:]) for cells in scores):
        raise doubtful(0)
    top = size
    while top > 1 and (named(top - 1, _SUMMARY) or named(top - 1, _FURTHER)):
        top -= 1
    for row in range(top, size):
        if named(row, _SUMMARY) and not any(_is_verdict(cells[row], cells[:row]) for cells in scores):
            return row
    if top < size and named(size - 1, _SUMMARY):
        raise doubtful(size - 1)
    return size


def _name(cell: Json) -> str:
    return as_label(cell).strip(" :").lower()


def _is_verdict(cell: Json, others: Sequence[Json]) -> bool:
    """A word such as "pass", or a 0 or 1 that is neither the sum nor the mean of the other verdicts."""
    own, rest = as_label(cell), list(map(as_label, others))
    return verdict_of(own) is not None or (own in ("0", "1") and "0" in rest and rest.count("1") > int(own))
