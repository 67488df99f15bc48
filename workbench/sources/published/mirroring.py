"""Bringing the mirror up to date, whatever state it and their store are in, one process at a time."""

import gc
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import Enum, auto

from workbench.sources.published.copying import WHOLE_STORE, Copier
from workbench.sources.published.cursor import CURSOR, Cursor, read_cursor
from workbench.sources.published.source import VERSION, Source, UnknownVersionError
from workbench.store.database import DamagedStoreError, Database
from workbench.store.mirror import MirrorWriter, discard, turn
from workbench.store.paths import Paths
from workbench.store.runs import MIRROR_PROGRESS

# Reading this much of their store takes a fraction of a second and some tens of megabytes.
_LIGHT_BYTES = 6 << 20
_SOURCE_FAILURES = (sqlite3.Error, OSError, UnknownVersionError)


class Lag(Enum):
    NONE = auto()
    LIGHT = auto()
    HEAVY = auto()


def lag(paths: Paths) -> Lag:
    """How much `catch_up` has to do. It takes about a millisecond and writes nothing."""
    if not paths.published.exists():
        return Lag.LIGHT if paths.mirror.exists() else Lag.NONE
    cursor = read_cursor(paths)
    try:
        with closing(Source(paths)) as source, source.snapshot():
            if cursor and cursor.is_current(source):
                return Lag.NONE
            return Lag.LIGHT if source.size < _LIGHT_BYTES or _few_cases_behind(cursor, source) else Lag.HEAVY
    except _SOURCE_FAILURES as error:
        return Lag.NONE if cursor and cursor.failure == _explained(error) else Lag.LIGHT


def catch_up(paths: Paths) -> None:
    """Make the mirror hold all that their store holds now. It waits for another process that is at it."""
    if lag(paths) is Lag.NONE:
        return
    paths.create(paths.mirror.parent)
    with turn(paths.mirror), _without_collection():
        if not paths.published.exists():
            discard(paths.mirror)
        elif lag(paths) is not Lag.NONE:
            try:
                _update(paths)
            except DamagedStoreError:
                discard(paths.mirror)
                _update(paths)


def _few_cases_behind(cursor: Cursor | None, source: Source) -> bool:
    if cursor is None or cursor.backlog or cursor.without_suite or not cursor.belongs_to(source):
        return False
    # Any other row may bring a whole suite with it, and cached cases add little to the file.
    if cursor.changed_tables(source) not in ([], ["run_cases"]):
        return False
    last = source.mark("run_cases").rowid
    share = (last - cursor.mark("run_cases").rowid) / max(last, 1)
    return max(source.size - cursor.size, source.size * share) < _LIGHT_BYTES


def _update(paths: Paths) -> None:
    cursor = read_cursor(paths)
    if cursor is None:
        discard(paths.mirror)
    with closing(Database(paths.mirror, writable=True)) as db:
        # A power cut may lose the last steps, which are then taken again.
        db.rows("PRAGMA synchronous = NORMAL")
        # Folding the log in after every step would write most pages twice before any reader needs it.
        db.rows("PRAGMA wal_autocheckpoint = 8192")
        writer = MirrorWriter(db)
        try:
            with closing(Source(paths)) as source:
                Copier(source, writer, cursor or Cursor()).copy()
        except _SOURCE_FAILURES as error:
            _record_failure(writer, read_cursor(paths) or Cursor(), _explained(error))


def _record_failure(writer: MirrorWriter, cursor: Cursor, message: str) -> None:
    if cursor.failure == message:
        return
    cursor.failure = message
    with writer.transaction():
        writer.report_problem(*WHOLE_STORE, message)
        writer.set_meta(MIRROR_PROGRESS, None)
        writer.set_meta(CURSOR, cursor)


def _explained(error: Exception) -> str:
    kept = "It was left as it is, and its runs are shown as they were last read."
    if isinstance(error, UnknownVersionError):
        newer = error.args[0] > VERSION
        remedy = "Upgrade oloproof-workbench." if newer else "Open it once with the published engine to upgrade it."
        return f"It has format {error}, and this workbench reads format {VERSION}. {kept} {remedy}"
    cause = error.strerror if isinstance(error, OSError) else error
    return f"It could not be read: {cause}. {kept} Check that you may read it, or restore it from a copy."


@contextmanager
def _without_collection() -> Iterator[None]:
    """Records hold no cycles, and looking for some among a large suite would double the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
