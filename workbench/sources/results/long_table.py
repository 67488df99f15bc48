"""The published engine's long format: one row for each case and criterion."""

from dataclasses import replace

from workbench.project.tables import Table
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results import table as plain_table
from workbench.sources.results.cells import is_blank, is_error, numbers_of, verdict_of
from workbench.sources.results.columns import USAGE_ROLES, Column, columns_in
from workbench.sources.results.options import ImportOptions, plain_name
from workbench.sources.results.shape import Results

_OWN_COLUMNS = ("criterion", "score", "passed", "score_min", "score_max", "judge", "judge_version")


def recognises(table: Table) -> bool:
    names = set(map(plain_name, table.header))
    return "criterion" in names and bool(names & {"score", "passed"})


def read(table: Table, options: ImportOptions) -> list[Results]:
    """Columns beyond the format's own are read as in a plain table, from whichever of a case's rows fills them."""
    own = {plain_name(name): cells for name, cells in table.by_name().items() if plain_name(name) in _OWN_COLUMNS}
    others = {name: cells for name, cells in table.by_name().items() if plain_name(name) not in own}
    rest = replace(table, header=list(others), columns=list(others.values()))
    columns = columns_in(rest, options)
    keys = [each for each in columns if each.role in ("id", "repeat")]
    labels = [plain_table.required_labels(each, table) for each in keys] or [list(map(str, table.lines))]
    members: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*labels, strict=True)):
        members.setdefault(key, []).append(row)
    wide_row = {key: row for row, key in enumerate(members)}
    roles = {each.header: each.role for each in columns}
    wide = replace(
        rest,
        columns=[
            [_cell(table, Column(name, cells, roles.get(name, "")), rows) for rows in members.values()]
            for name, cells in others.items()
        ],
        lines=[table.lines[rows[0]] for rows in members.values()],
    )
    results, *more = plain_table.read(wide, options, may_end_in_summary=False)
    if more:
        raise UsageError(f"{table.path} holds several systems. In the long format, give each a file of its own.")
    _add_scores(results, table, own, [wide_row[key] for key in zip(*labels, strict=True)])
    return [replace(results, tool="long table")]


def _cell(table: Table, column: Column, rows: list[int]) -> Json:
    """The one value that a case's rows give a column."""
    cells = column.cells
    filled = [row for row in rows if (is_error(cells[row]) if column.role == "error" else cells[row] is not None)]
    for row in filled[1:] if column.role in (*USAGE_ROLES, "system") else ():
        if cells[row] != cells[filled[0]]:
            raise UsageError(
                f"{table.place(row)}: {column.header} differs from this case's earlier row. In the long format a case "
                "has one value of it, and each system a file of its own."
            )
    return cells[filled[0]] if filled else None


def _add_scores(results: Results, table: Table, own: dict[str, list[Json]], wide_rows: list[int]) -> None:
    blank: list[Json] = [None] * len(wide_rows)
    passed, number, low, high = (
        numbers_of(own.get(name, blank), name, table.place) for name in ("passed", "score", "score_min", "score_max")
    )
    graders = list(map(_grader, own.get("judge", blank), own.get("judge_version", blank), strict=True))
    definitions: dict[str, object] = {}
    spellings: dict[str, str] = {}
    seen: set[tuple[str, int]] = set()
    for row, criterion in enumerate(plain_table.required_labels(Column("criterion", own["criterion"]), table)):
        criterion = spellings.setdefault(plain_name(criterion), criterion)
        score = results.score(criterion)
        if (criterion, wide_rows[row]) in seen:
            raise UsageError(f"{table.place(row)}: this case already has a row for {criterion}. Remove one of them.")
        seen.add((criterion, wide_rows[row]))
        verdict, value, lowest, highest = passed[row], number[row], low[row], high[row]
        if verdict is not None and value is not None:
            raise UsageError(f"{table.place(row)}: it has both score and passed. Give each its own criterion.")
        if verdict is None and value is None:
            continue
        score.kind = "binary" if value is None else "score"
        score.range = None if value is None or lowest is None or highest is None else (lowest, highest)
        score.grader, score.judge = graders[row], graders[row] is not None
        definition = (score.kind, score.range, score.grader)
        if definitions.setdefault(criterion, definition) != definition or (
            score.range and score.range[0] >= score.range[1]
        ):
            raise UsageError(
                f"{table.place(row)}: {criterion} needs the same kind of value, judge and range in every row, "
                "with score_min below score_max. Correct this row."
            )
        score.values[wide_rows[row]] = verdict if value is None else value


def _grader(judge: Json, version: Json) -> str | None:
    if is_blank(judge) or verdict_of(judge) == 0:
        return None
    return " ".join(as_label(each) for each in (judge, version) if each is not None)
