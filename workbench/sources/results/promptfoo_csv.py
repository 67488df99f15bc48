"""promptfoo's CSV output: the tests' variables, then a block of columns for each provider and prompt."""

import re
from dataclasses import replace

from workbench.project.jsonfile import parse_json
from workbench.project.tables import Table
from workbench.records.cases import Fault
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.cells import is_blank, numbers_of
from workbench.sources.results.options import ImportOptions, plain_name
from workbench.sources.results.promptfoo import TOOL, results_for, system_names
from workbench.sources.results.shape import Results, Score, shaped
from workbench.sources.results.summaries import names_a_summary, summary_note

_BLOCK = re.compile(r"\[([^\]]+)\] (.*)", re.DOTALL)
# Older versions have no Status column, and write `[PASS] (1.00) the output` in one cell.
_PREFIX = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\((-?\d+\.\d+)[^)]*\) ?)?(.*)", re.DOTALL)
_STATUSES = ("PASS", "FAIL", "ERROR")
_VERDICTS = {"PASS": 1.0, "FAIL": 0.0}
_OWN_HEADERS = {plain_name(each): each for each in ("Status", "Score", "Named Scores", "Grader Reason")}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")


def recognises(table: Table) -> bool:
    starts = _starts(table)
    return bool(starts) and (
        "Status" in map(_as_written, table.header[starts[0] :])
        or bool(_PREFIX.match(as_label(table.columns[starts[0]][0])))
    )


def _starts(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.header) if _BLOCK.fullmatch(name)]


def _as_written(header: str) -> str:
    """One of promptfoo's own headers, whatever letter case it has been given since."""
    return _OWN_HEADERS.get(plain_name(header), header)


def _variable_names(header: list[str], start: int) -> list[str]:
    """As they stand, unless promptfoo's own headers show that their letter case was changed."""
    if not {"status", "STATUS"} & set(header[start:]):
        return header[:start]
    return ["Description" if name == "description" else name for name in map(plain_name, header[:start])]


def _without_summary(table: Table, start: int) -> Table:
    """A row of totals has no status, where a test that is named "Total" has one."""

    def is_summary(row: int) -> bool:
        cells = [column[row] for column in table.columns]
        graded = any(as_label(cell).upper() in _STATUSES or _PREFIX.match(as_label(cell)) for cell in cells[start:])
        return not graded and (any(map(names_a_summary, cells[: start + 1])) or all(map(is_blank, cells[: start + 1])))

    tests = len(table.lines)
    while tests > 1 and is_summary(tests - 1):
        tests -= 1
    if tests == len(table.lines):
        return table
    notes = (*table.notes, summary_note(table, tests))
    return replace(table, columns=[cells[:tests] for cells in table.columns], lines=table.lines[:tests], notes=notes)


def read(table: Table, options: ImportOptions) -> list[Results]:
    starts = _starts(table)
    table = _without_summary(table, starts[0])
    columns = [
        [_FORMULA_GUARD.sub("", cell) if isinstance(cell, str) else cell for cell in cells] for cells in table.columns
    ]
    variables = dict(zip(_variable_names(table.header, starts[0]), columns, strict=False))
    descriptions = variables.pop("Description", [None] * len(table.lines))
    tests = [(text, {name: cells[row] for name, cells in variables.items()}) for row, text in enumerate(descriptions)]
    names = system_names([(match[1], match[2]) for name in table.header if (match := _BLOCK.fullmatch(name))])
    found = []
    for name, start, end in zip(names, starts, [*starts[1:], len(columns)], strict=True):
        results = results_for(table.path, name, tests, options)
        results.place = table.place
        headers = map(_as_written, table.header[start:end])
        _add_block(results, columns[start], dict(zip(headers, columns[start:end], strict=True)))
        results.notes += table.notes
        results.notes.append("promptfoo's CSV does not say which scores a model graded. Name any with --judge.")
        found.append(results)
    return found


def _add_block(results: Results, outputs: list[Json], block: dict[str, list[Json]]) -> None:
    if "Status" not in block:
        parts = [_PREFIX.match(as_label(cell)) for cell in outputs]
        block["Status"] = [part[1] if part else cell for part, cell in zip(parts, outputs, strict=True)]
        block["Score"] = [part and part[2] for part in parts]
        outputs = [part and part[3] for part in parts]
    statuses = [as_label(cell or "").strip().upper() for cell in block["Status"]]
    for row, status in enumerate(statuses):
        if status and status not in _STATUSES:
            raise UsageError(
                f'{results.place(row)}: the status "{status[:40]}" is not PASS, FAIL or ERROR. Correct it.'
            )
    results.outputs = outputs
    results.errors = [
        Fault("Error", as_label(output or "The provider failed.")) if status == "ERROR" else None
        for status, output in zip(statuses, outputs, strict=True)
    ]
    verdicts = [_VERDICTS.get(status) for status in statuses]
    reasons = {row: as_label(cell) for row, cell in enumerate(block.get("Grader Reason", ())) if cell}
    results.scores["pass"] = Score(verdicts, "binary", rationales=reasons)
    overall = numbers_of(block.get("Score", [None] * len(statuses)), "Score", results.place)
    graded = [value if status in _VERDICTS else None for value, status in zip(overall, statuses, strict=True)]
    results.scores["score"] = Score(graded, "score")
    for row, cell in enumerate(block.get("Named Scores", ())):
        if cell and statuses[row] in _VERDICTS:
            place = f"{results.place(row)}, the cell Named Scores"
            named = shaped(parse_json(as_label(cell), place), dict[str, float], place, TOOL)
            for name in sorted(named.keys() - {"pass", "score"}):
                results.score(name).values[row] = named[name]
