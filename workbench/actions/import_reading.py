"""How each result file was read, in words, for the terminal and for the preview of an upload."""

from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from workbench.analysis.figures import counted
from workbench.records.runs import Evaluator
from workbench.sources.results.assembly import Draft
from workbench.sources.results.columns import Column
from workbench.sources.results.options import ROLES


class ColumnReading(Struct, frozen=True):
    column: str
    role: str
    meaning: str
    criterion: str | None = None


class Reading(Struct, frozen=True):
    file: str
    format: str
    rows: int
    columns: tuple[ColumnReading, ...]
    notes: tuple[str, ...]


def readings_of(drafts: Sequence[Draft]) -> list[Reading]:
    """One for each file."""
    return [_reading(list(each)) for _, each in groupby(drafts, lambda draft: draft.results.path)]


def _reading(drafts: list[Draft]) -> Reading:
    results = drafts[0].results
    notes = [note for draft in drafts for note in draft.results.notes]
    for draft in drafts:
        notes += [f"{draft.run.system.name}: {note}" if len(drafts) > 1 else note for note in _gaps(draft)]
    rows = sum(draft.rows for draft in drafts)
    return Reading(results.path.name, results.tool, rows, _columns(drafts[0]), tuple(dict.fromkeys(notes)))


def _columns(draft: Draft) -> tuple[ColumnReading, ...]:
    results, run = draft.results, draft.run
    found = []
    for header, role in results.roles.items():
        name = Column(header, []).name
        if role in ("criterion", "measure") and (evaluator := run.evaluator(name)):
            found.append(_score(header, evaluator))
        else:
            found.append(ColumnReading(header, role, _meaning(role, name, run.slices)))
    listed = {each.criterion for each in found}
    found += [
        _score(each.criterion, each) for each in run.evaluators if each.criterion in results.scores.keys() - listed
    ]
    if not results.roles:
        found += [ColumnReading(name, "metadata", _meaning("metadata", name, run.slices)) for name in results.metadata]
    return tuple(found)


def _meaning(role: str, name: str, slices: tuple[str, ...]) -> str:
    return (
        "metadata, with a slice for each value" if role == "metadata" and f"metadata.{name}" in slices else ROLES[role]
    )


def _score(header: str, evaluator: Evaluator) -> ColumnReading:
    if evaluator.value_type == "binary":
        role, meaning = "criterion", "pass or fail"
    elif limits := evaluator.score_range:
        role, meaning = "measure", f"measure from {limits[0]:g} to {limits[1]:g}"
    else:
        role, meaning = "measure", "measure with no range, so no interval"
    meaning += "; graded by an unvalidated judge" if evaluator.judge else ""
    return ColumnReading(header, role, meaning, evaluator.criterion)


def _gaps(draft: Draft) -> list[str]:
    results, run = draft.results, draft.run
    present = len(set(results.ids))
    gaps = {
        ("row", "with an error, whose scores count as missing"): sum(map(bool, results.errors or ())),
        ("case", "absent here, and counted as missing"): run.suite.size - present,
        ("repeat", "absent here, and counted as missing"): present * run.repeats - draft.rows,
    }
    return [f"{counted(count, noun)} {what}." for (noun, what), count in gaps.items() if count]
