"""The published engine's long format: one row for each case and criterion."""

from dataclasses import replace

from workbench.project.tables import Table
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results import table as plain_table
from workbench.sources.results.cells import is_blank, numbers_of, verdict_of
from workbench.sources.results.columns import Column, columns_in
from workbench.sources.results.options import ImportOptions, plain_name
from workbench.sources.results.shape import Results, Score

_OWN_COLUMNS = ("criterion", "score", "passed", "score_min", "score_max", "judge", "judge_version")


def recognises(table: Table) -> bool:
    names = set(map(plain_name, table.header))
    return "criterion" in names and bool(names & {"score", "passed"})


def read(table: Table, options: ImportOptions) -> list[Results]:
    """Columns beyond the format's own are read as in a plain table, from each case's first row."""
    own = {plain_name(name): cells for name, cells in table.by_name().items() if plain_name(name) in _OWN_COLUMNS}
    others = {name: cells for name, cells in table.by_name().items() if plain_name(name) not in own}
    rest = replace(table, header=list(others), columns=list(others.values()))
    keys = [each for each in columns_in(rest, options) if each.role in ("id", "repeat")]
    labels = [plain_table.required_labels(each, table) for each in keys] or [list(map(str, table.lines))]
    firsts: dict[tuple[str, ...], int] = {}
    owners = [firsts.setdefault(key, row) for row, key in enumerate(zip(*labels, strict=True))]
    wide_row = {first: row for row, first in enumerate(firsts.values())}
    wide = replace(
        rest,
        columns=[[cells[first] for first in wide_row] for cells in rest.columns],
        lines=[table.lines[first] for first in wide_row],
    )
    results, *more = plain_table.read(wide, options)
    if more:
        raise UsageError(f"{table.path} holds several systems. In the long format, give each a file of its own.")
    results.scores |= _scores(table, own, [wide_row[owner] for owner in owners])
    return [replace(results, tool="long table")]


def _scores(table: Table, own: dict[str, list[Json]], wide_rows: list[int]) -> dict[str, Score]:
    blank: list[Json] = [None] * len(wide_rows)
    passed, number, low, high = (
        numbers_of(own.get(name, blank), name, table.place) for name in ("passed", "score", "score_min", "score_max")
    )
    graders = list(map(_grader, own.get("judge", blank), own.get("judge_version", blank)))
    scores: dict[str, Score] = {}
    spellings: dict[str, str] = {}
    seen: set[tuple[str, int]] = set()
    for row, criterion in enumerate(plain_table.required_labels(Column("criterion", own["criterion"]), table)):
        criterion = spellings.setdefault(plain_name(criterion), criterion)
        score = scores.setdefault(criterion, Score())
        if (criterion, wide_rows[row]) in seen:
            raise UsageError(f"{table.place(row)}: this case already has a row for {criterion}. Remove one of them.")
        seen.add((criterion, wide_rows[row]))
        if row in passed and row in number:
            raise UsageError(f"{table.place(row)}: it has both score and passed. Give each its own criterion.")
        if row not in passed and row not in number:
            continue
        limits = (low[row], high[row]) if row in number and row in low and row in high else None
        definition = ("binary" if row in passed else "score", limits, graders[row])
        if not score.values:
            score.kind, score.range, score.grader = "binary" if row in passed else "score", limits, graders[row]
            score.judge = score.grader is not None
        if definition != (score.kind, score.range, score.grader) or (limits and limits[0] >= limits[1]):
            raise UsageError(
                f"{table.place(row)}: {criterion} needs the same kind of value, judge and range in every row, "
                "with score_min below score_max. Correct this row."
            )
        score.values[wide_rows[row]] = passed[row] if row in passed else number[row]
    return scores


def _grader(judge: Json, version: Json) -> str | None:
    if is_blank(judge) or verdict_of(judge) == 0:
        return None
    return " ".join(as_label(each) for each in (judge, version) if each is not None)
