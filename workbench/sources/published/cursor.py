"""How far the mirror has come. It is stored in the same transaction as the rows that it accounts for."""

import zlib
from contextlib import closing

import msgspec
from msgspec import Struct

from workbench import __version__
from workbench.records.errors import StoreError
from workbench.sources.published.attached import ATTACHED
from workbench.sources.published.source import Mark, Source
from workbench.store.attached import read_meta
from workbench.store.database import Database
from workbench.store.paths import Paths
from workbench.store.schema import FORMAT

CURSOR = "cursor"
TABLES = ("runs", "gates", *ATTACHED, "run_cases")
_START = Mark(0, "")


class Cursor(Struct):
    written_by: str = __version__
    """Another release may translate differently, so it starts again."""
    inode: int = 0
    size: int = 0
    marks: dict[str, Mark] = {}
    backlog: list[tuple[int, int]] = []
    """Ranges of run_cases, before its mark, that are still to be read."""
    backlog_total: int = 0
    unfinished: dict[str, str] = {}
    """The pulse of each run that has not ended."""
    without_suite: dict[str, str] = {}
    """Runs whose cases are still to be read, with their suite's key."""
    failure: str | None = None
    """Why the store as a whole could not be read."""

    def mark(self, table: str) -> Mark:
        return self.marks.get(table, _START)

    @property
    def cases_left(self) -> int:
        return sum(last - after for after, last in self.backlog)

    def belongs_to(self, source: Source) -> bool:
        return self.inode == source.inode and all(source.still_has(*each) for each in self.marks.items())

    def changed_tables(self, source: Source) -> list[str]:
        return [table for table in TABLES if source.mark(table) != self.mark(table)]

    def stirred_runs(self, source: Source) -> list[str]:
        return [run_id for run_id, known in self.unfinished.items() if pulse(source, run_id) != known]

    def is_current(self, source: Source) -> bool:
        if self.backlog or self.without_suite or self.failure or self.inode != source.inode:
            return False
        return not self.changed_tables(source) and not self.stirred_runs(source)


def pulse(source: Source, run_id: str) -> str:
    """Changes when an unfinished run reports an event, or its row is updated in place."""
    return f"{zlib.crc32(source.payload('runs', run_id) or b'')} {source.last_event(run_id)}"


def read_cursor(paths: Paths) -> Cursor | None:
    """None if there is no mirror that this release can continue."""
    try:
        with closing(Database(paths.mirror)) as db:
            cursor = msgspec.convert(read_meta(db, CURSOR) if db.format == FORMAT else None, Cursor)
    except StoreError, msgspec.MsgspecError:
        return None
    return cursor if cursor.written_by == __version__ else None
