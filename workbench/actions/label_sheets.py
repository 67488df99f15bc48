"""Labelling through a spreadsheet: a blind sample out, and people's verdicts back in, all or none."""

import math
import re
from pathlib import Path

from msgspec import Struct

from workbench.actions.labelling import BlindAnswer, answer_for, draw_sample, judge_named, new_label
from workbench.actions.spreadsheets import csv_lines
from workbench.analysis.figures import listed
from workbench.project.tables import read_table
from workbench.project.text import Encoding
from workbench.records.digests import short_run_id
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label, as_text
from workbench.records.labels import Label, rubric_of
from workbench.records.runs import Evaluator, Run
from workbench.store.labels import put_labels
from workbench.store.runs import find_run
from workbench.store.store import Store

# `scenario_id`, `passed` and `labelled_by` are named as in the published engine's sheets, which scripts fill in.
_HEADER = (
    *("answer_id", "scenario_id", "input", "expected", "output"),
    *("passed", "note", "labelled_by", "rubric", "criterion", "run_id"),
)
_NEEDED = ("answer_id", "passed", "criterion", "run_id")
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "p", "true", "yes", "y", "1"), True),
    **dict.fromkeys(("fail", "failed", "f", "false", "no", "n", "0"), False),
}
_CELL_LENGTH = 32_000
"""Excel holds 32,767 characters in a cell."""


class Exported(Struct, frozen=True):
    run_id: str
    criterion: str
    file: str
    cases: int


class Imported(Struct, frozen=True):
    labels: int
    left_blank: int
    judges: list[tuple[str, str]]
    """Each run id and criterion that the labels are about."""


def export_sheet(store: Store, run: Run, judge: Evaluator, size: int, path: Path) -> Exported:
    sample = draw_sample(store, run, judge, size)
    if not sample:
        raise UsageError(f"Run {short_run_id(run.run_id)} has no answer left to label for {judge.criterion}.")
    about = (_shown(rubric_of(judge)), judge.criterion, run.run_id)
    rows = (
        (each.ticket, each.case_id, *map(_shown, (each.input, each.expected, each.output)), None, None, None, *about)
        for each in sample
    )
    try:
        with path.open("x", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(_HEADER, rows))
    except FileExistsError:
        raise UsageError(f"{path} exists, and may hold someone's labels. Name another file with --out.") from None
    except FileNotFoundError:
        raise UsageError(f"{path}: there is no folder {path.parent}. Make it, or name another file.") from None
    except OSError:
        # Half a sheet would be filled in as if whole, and would be in the way of the next try.
        path.unlink(missing_ok=True)
        raise
    return Exported(run.run_id, judge.criterion, str(path), len(sample))


def import_sheet(store: Store, path: Path, labeller: str, encoding: str | None = None) -> Imported:
    """`labeller` is the name for rows that give none. Rows without a verdict are passed over."""
    table = read_table(path, Encoding(encoding, "with --encoding NAME"))
    records = [{_column(name): _text(cell) for name, cell in record.items()} for record in table.records()]
    if len(records[0]) < len(table.header):
        raise UsageError(f"{path}: two columns have the same name but for letter case or spacing. Remove one.")
    if absent := [name for name in _NEEDED if name not in records[0]]:
        raise UsageError(f"{path} has no column {listed(absent)}. Fill in a sheet from `oloproof labels export`.")
    filled = {index: record for index, record in enumerate(records) if record["passed"]}
    if not filled:
        raise UsageError(f"{path} has no verdicts yet. Write pass or fail in its `passed` column.")
    labels: dict[str, Label] = {}
    for index, record in filled.items():
        try:
            label = _label_from(store, record, labeller)
            if labels.setdefault(label.id, label).passed != label.passed:
                raise UsageError(f"{label.labelled_by} gave this answer the opposite verdict above. Keep one row.")
        except UsageError as error:
            raise UsageError(f"{table.place(index)}: {error} No label was imported.") from error
    put_labels(store, list(labels.values()))
    judges = dict.fromkeys((each.run_id, each.criterion) for each in labels.values())
    return Imported(len(labels), len(records) - len(filled), list(judges))


def _label_from(store: Store, record: dict[str, str], labeller: str) -> Label:
    if empty := [name for name in _NEEDED if not record[name]]:
        raise UsageError(f"{listed(empty)} is empty. Leave those cells as they were exported.")
    passed = _VERDICTS.get(record["passed"].casefold())
    if passed is None:
        raise UsageError(f'passed is "{record["passed"]}". Write pass or fail, or leave it empty.')
    run = find_run(store, record["run_id"])
    judge = judge_named(run, record["criterion"])
    answer = answer_for(store, run, record["answer_id"])
    _check_unedited(record, answer)
    by = record.get("labelled_by") or labeller
    return new_label(run, judge, answer, passed=passed, by=by, note=record.get("note", ""))


def _check_unedited(record: dict[str, str], answer: BlindAnswer) -> None:
    for name, stored in (("scenario_id", answer.case_id), ("output", _shown(answer.output))):
        if name in record and not _same_after_a_spreadsheet(record[name], stored):
            raise UsageError(
                f"its {name} is not that of the stored answer, so the verdict is about something else. "
                "Undo the edit or the sorting of one column, or export a new sheet."
            )


def _same_after_a_spreadsheet(cell: str, stored: str) -> bool:
    """Spreadsheets respell numbers and dates, change line ends, and lose characters outside their code page."""
    try:
        return cell == stored or math.isclose(float(cell.lstrip("'").replace(",", ".")), float(stored), rel_tol=1e-5)
    except ValueError:
        kept, original = (re.sub("[^a-zA-Z0-9]", "", text).lower() for text in (cell, stored))
        return kept == original or (original.isdigit() and any(map(str.isdigit, kept)))


def _shown(value: Json) -> str:
    text = "" if value is None else as_text(value)
    return (
        text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}\n[Cut short. The labelling page shows it all.]"
    )


def _column(name: str) -> str:
    # A script that reads our BOM as text writes the first name back with its quotes inside it.
    return "_".join(name.strip('\ufeff"').casefold().split())


def _text(cell: Json) -> str:
    return "" if cell is None else as_label(cell).strip()
