"""The cases that tell a selection's candidates apart, for as long as its runs are stored."""

from collections.abc import Mapping

from msgspec import Struct

from workbench.actions.memo import remembered
from workbench.actions.paging import Paging, paging_of
from workbench.analysis.outcomes import Outcome
from workbench.analysis.selection.cases import Group, aligned_outcomes, telling_cases
from workbench.records.jsontext import preview
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.records.values import Codes, Positions
from workbench.store.cases import read_cases
from workbench.store.runs import read_values
from workbench.store.store import Store

_PAGE_SIZE = 10


class TellingCase(Struct, frozen=True):
    case_id: str
    input: str
    outcomes: dict[str, str]
    """By candidate name."""


class TellingCases(Struct, frozen=True):
    counts: dict[Group, int]
    group: Group
    candidates: list[str]
    """Those whose outcomes the rows hold, the winner first."""
    rows: list[TellingCase]
    paging: Paging


def cases_behind(
    store: Store, selection: Selection, runs: Mapping[str, Run], group: str = "", page: int = 1
) -> TellingCases | None:
    """A page of one group: the one asked for, or else the first that has any case."""
    # A published run that is still being copied does not have all of its cases yet.
    whole = {
        each.name: run
        for each in selection.best_first
        if each.evaluated and (run := runs.get(each.name)) and run.stored_cases == run.suite.size == selection.n_cases
    }
    if not whole:
        return None
    first = next(iter(whole.values()))
    outcomes, groups = remembered(first, (selection.digest, *whole), lambda: _scan(store, selection, whole))
    if not groups:
        return None
    shown = max(groups, key=lambda name: (name == group, groups[name].size > 0))
    paging = paging_of(groups[shown].size, page, _PAGE_SIZE)
    rows = [
        TellingCase(
            record.case.id,
            preview(record.case.input),
            {name: Outcome(each[record.position]).name.lower() for name, each in outcomes.items()},
        )
        for record in read_cases(store, first, groups[shown][paging.window], previews=True)
    ]
    return TellingCases({name: each.size for name, each in groups.items()}, shown, list(whole), rows, paging)


def _scan(
    store: Store, selection: Selection, runs: Mapping[str, Run]
) -> tuple[dict[str, Codes], dict[Group, Positions]]:
    """Outcomes by position in the first run, and each group's positions there in the order of the case ids."""
    first = read_values(store, next(iter(runs.values())))
    outcomes = {name: aligned_outcomes(selection, read_values(store, run), first) for name, run in runs.items()}
    by_id = first.in_id_order()
    return outcomes, {name: by_id[mask[by_id]] for name, mask in telling_cases(selection, outcomes).items()}
