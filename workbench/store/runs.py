"""Reading runs: their headers, their names and their arrays."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from workbench.records.errors import NotFoundError, UsageError, WorkbenchError
from workbench.records.metrics import Metric
from workbench.records.runs import Run
from workbench.records.values import RunValues
from workbench.store import locks
from workbench.store.arrays import read_fields, read_series
from workbench.store.names import RUN_TIMES
from workbench.store.store import Store

SILENT_AFTER_SECONDS = 30
"""The published engine leaves no sign of life, so a run of its that stores nothing for this long is silent."""

MIRROR_PROGRESS = "progress"
"""The mirror's meta entry: [cases done, cases in all] while it is behind, else null."""

_SELECT = "SELECT header, stored, seen_at FROM runs"
# One statement, so that the run and the mirror's progress are those of one moment.
_FIND = f"""SELECT header, stored, seen_at,
    EXISTS (SELECT 1 FROM meta WHERE name = '{MIRROR_PROGRESS}' AND value != 'null') FROM runs WHERE run_id = ?"""
_decode = msgspec.json.Decoder(Run).decode


class StillReadingError(WorkbenchError):
    """The mirror has only some of a published run's cases, and whatever was worked out from them would be wrong."""

    kind = "still_reading"


def list_runs(store: Store) -> list[Run]:
    """Newest first, without the child runs of diagnoses."""
    runs = [_read(store, *row) for row in store.rows(f"{_SELECT} WHERE parent_run_id IS NULL")]
    return sorted(runs, key=lambda run: (run.created_at, run.run_id), reverse=True)


def running_runs(store: Store) -> list[Run]:
    """Every run that was never stored as ended, alive or not."""
    return [_read(store, *row) for row in store.rows(f"{_SELECT} WHERE running")]


def find_run(store: Store, name: str, *, partly_read: bool = False) -> Run:
    """The run named by its id, a unique start or end of it, `latest` or `latest~N`.

    Only a caller that shows what is there, and concludes nothing from it, may accept a run that is `partly_read`.
    """
    *row, behind = (store.rows(_FIND, (name,)) or store.rows(_FIND, (_resolve(store, name),)))[0]
    run = _read(store, *row)
    if behind and not partly_read and not 0 < run.suite.size <= run.stored_cases:
        raise StillReadingError(
            f"The cases of {run.run_id} are still being read from the published engine's store. "
            "Nothing is worked out or stored from a part of them. Try again when all are in."
        )
    return run


def read_values(store: Store, run: Run) -> RunValues:
    """The run's arrays, each loaded when first used, for as long as the store is open."""
    home = store.home(run.run_id)
    series = read_series(home.db, home.run_key, run.suite.size * run.repeats)
    return RunValues(run, series, read_fields(home.db, home.suite_key))


def read_slice_metrics(store: Store, run: Run) -> list[Metric]:
    home = store.home(run.run_id)
    text = home.db.scalar("SELECT slice_metrics FROM runs WHERE key = ?", (home.run_key,))
    return msgspec.json.decode(text, type=list[Metric])


def run_ids(store: Store) -> list[str]:
    """The ids of `list_runs`, without reading the runs."""
    rows = store.rows(RUN_TIMES)
    return [run_id for _, run_id in sorted(rows, reverse=True)]


def _resolve(store: Store, name: str) -> str:
    if relative := re.fullmatch(r"latest(?:~([0-9]{1,9}))?", name):
        ids, back = run_ids(store), int(relative[1] or 0)
        if back >= len(ids):
            has = f"only {len(ids):,}. `oloproof runs` lists them" if ids else "none yet. `oloproof run` makes one"
            raise NotFoundError(f"There is no run {name}: this project has {has}.")
        return ids[back]
    wanted = name.lower()
    matches = [
        run_id
        for (run_id,) in store.rows("SELECT run_id FROM runs")
        if wanted and (run_id.lower().startswith((wanted, f"run_{wanted}")) or run_id.lower().endswith(wanted))
    ]
    if not matches:
        raise NotFoundError(f'This project has no run "{name}". `oloproof runs` lists those that it has.')
    if len(matches) > 1:
        raise UsageError(
            f'"{name}" fits {len(matches)} runs, such as {matches[0]} and {matches[1]}. Give more of the id.'
        )
    return str(matches[0])


@lru_cache(maxsize=4096)
def _decoded(header: str, stored: int) -> Run:
    """Remembered by its text, since every list reads every header and few of them change."""
    run = _decode(header)
    return replace(run, stored_cases=stored // run.repeats)


def _read(store: Store, header: str, stored: int, seen_at: float) -> Run:
    run = _decoded(header, stored)
    if run.status != "RUNNING":
        return run
    seen = datetime.fromtimestamp(seen_at, UTC)
    if run.origin == "published":
        return replace(run, silent_since=seen) if time.time() - seen_at > SILENT_AFTER_SECONDS else run
    if locks.is_held(store.paths.locks / run.run_id):
        return run
    # It may have finished, and let go of its lock, since the header was read.
    if ended := store.rows(f"{_SELECT} WHERE run_id = ? AND NOT running", (run.run_id,)):
        return _read(store, *ended[0])
    return replace(run, status="INTERRUPTED", reason="Its process ended before it finished.", silent_since=seen)
