"""The list of runs: where we stand."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import Struct

from workbench.actions.paging import PAGE_SIZE, Paging, paging_of
from workbench.analysis.sentences import run_answer
from workbench.records.gates import Action, Decision, Gate
from workbench.records.policy import State
from workbench.records.runs import Run
from workbench.store.gates import newest_gates
from workbench.store.runs import list_runs
from workbench.store.store import Store

type Gated = tuple[Run, Gate | None]

ACTIONS = ("ALLOW", "WARN", "BLOCK", "ungated")
_SORT_KEYS: dict[str, Callable[[Gated], Any]] = {
    "time": lambda pair: pair[0].created_at,
    "system": lambda pair: (pair[0].system.name.casefold(), pair[0].system.version or ""),
    "status": lambda pair: pair[0].status,
    "action": lambda pair: ACTIONS.index(_action(pair[1])),
    "cases": lambda pair: pair[0].suite.size,
}
SORTS = tuple(sign + name for name in _SORT_KEYS for sign in ("", "-"))


class RunFilter(Struct, frozen=True):
    q: str = ""
    system: str = ""
    status: str = ""
    action: str = ""


class RunRow(Struct, frozen=True):
    run_id: str
    system: str
    version: str | None
    created_at: datetime
    origin: str
    status: str
    completeness: str
    silent_since: datetime | None
    cases: int
    stored_cases: int
    suite: str
    answer: str
    release_action: Action | None
    states: dict[State, int]
    decisions: tuple[Decision, ...]


class RunList(Struct, frozen=True):
    total: int
    paging: Paging
    runs: list[RunRow]


def gated_runs(store: Store) -> list[Gated]:
    """Every run with its newest gate, newest first."""
    gates = newest_gates(store)
    return [(run, gates.get(run.run_id)) for run in list_runs(store)]


def filter_runs(runs: list[Gated], wanted: RunFilter) -> list[Gated]:
    words = wanted.q.casefold().split()

    def fits(run: Run, gate: Gate | None) -> bool:
        return (
            wanted.system in ("", run.system.name)
            and wanted.status in ("", run.status)
            and wanted.action in ("", _action(gate))
            and all(word in _searched(run) for word in words)
        )

    return [pair for pair in runs if fits(*pair)]


def page_of_runs(
    runs: list[Gated], sort: str = "-time", page: int = 1, size: int = PAGE_SIZE
) -> tuple[Paging, list[Gated]]:
    paging = paging_of(len(runs), page, size)
    return paging, sorted(runs, key=_SORT_KEYS[sort.lstrip("-")], reverse=sort.startswith("-"))[paging.window]


def run_list(paging: Paging, runs: list[Gated]) -> RunList:
    return RunList(paging.total, paging, [_row(*pair) for pair in runs])


def count_states(gate: Gate | None) -> dict[State, int]:
    states = [each.state for each in gate.decisions] if gate else []
    return {state: states.count(state) for state in State}


def _action(gate: Gate | None) -> str:
    return gate.release_action if gate else "ungated"


def _searched(run: Run) -> str:
    return f"{run.system.name} {run.system.version or ''} {run.suite.name} {run.run_id}".casefold()


def _row(run: Run, gate: Gate | None) -> RunRow:
    return RunRow(
        run_id=run.run_id,
        system=run.system.name,
        version=run.system.version,
        created_at=run.created_at,
        origin=run.origin,
        status=run.status,
        completeness=run.completeness,
        silent_since=run.silent_since,
        cases=run.suite.size,
        stored_cases=run.stored_cases,
        suite=run.suite.name,
        answer=run_answer(run, gate),
        release_action=gate.release_action if gate else None,
        states=count_states(gate),
        decisions=gate.decisions if gate else (),
    )
