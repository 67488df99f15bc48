"""promptfoo's CSV output: the tests' variables, then a block of columns for each provider and prompt."""

import re

from workbench.project.jsonfile import parse_json
from workbench.project.tables import Table
from workbench.records.cases import Fault
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.cells import numbers_of
from workbench.sources.results.options import ImportOptions
from workbench.sources.results.promptfoo import TOOL, results_for, system_names
from workbench.sources.results.shape import Results, Score, shaped

_BLOCK = re.compile(r"\[([^\]]+)\] (.*)", re.DOTALL)
# Older versions have no Status column, and write `[PASS] (1.00) the output` in one cell.
_PREFIX = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\((-?\d+\.\d+)[^)]*\) ?)?(.*)", re.DOTALL)
_VERDICTS = {"PASS": 1.0, "FAIL": 0.0}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")


def recognises(table: Table) -> bool:
    starts = _starts(table)
    return bool(starts) and (
        "Status" in table.header[starts[0] :] or bool(_PREFIX.match(as_label(table.columns[starts[0]][0])))
    )


def _starts(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.header) if _BLOCK.fullmatch(name)]


def read(table: Table, options: ImportOptions) -> list[Results]:
    starts = _starts(table)
    columns = [
        [_FORMULA_GUARD.sub("", cell) if isinstance(cell, str) else cell for cell in cells] for cells in table.columns
    ]
    variables = dict(zip(table.header[: starts[0]], columns, strict=False))
    descriptions = variables.pop("Description", [None] * len(table.lines))
    tests = [(text, {name: cells[row] for name, cells in variables.items()}) for row, text in enumerate(descriptions)]
    names = system_names([(match[1], match[2]) for name in table.header if (match := _BLOCK.fullmatch(name))])
    found = []
    for name, start, end in zip(names, starts, [*starts[1:], len(columns)], strict=True):
        results = results_for(table.path, name, tests, options)
        results.place = table.place
        _add_block(results, columns[start], dict(zip(table.header[start:end], columns[start:end], strict=True)))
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
        if status not in ("PASS", "FAIL", "ERROR", ""):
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
