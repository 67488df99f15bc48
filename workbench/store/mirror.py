"""What only the mirror needs: looking into the file being written, and starting it again."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.records.errors import StoreError
from workbench.records.jsontext import to_json
from workbench.records.runs import Run
from workbench.store import locks
from workbench.store.database import Database
from workbench.store.writer import Writer


class MirrorWriter(Writer):
    def header(self, run_id: str) -> Run | None:
        text = self.db.scalar("SELECT header FROM runs WHERE run_id = ?", (run_id,))
        return msgspec.json.decode(text, type=Run) if text else None

    def replace_header(self, run_id: str, **changes: object) -> Run:
        """Of a stored run. A suite among the changes must be stored already."""
        text = self.db.scalar("SELECT header FROM runs WHERE run_id = ?", (run_id,))
        run = replace(msgspec.json.decode(text, type=Run), **changes)
        self.db.rows(
            "UPDATE runs SET header = ?, suite_key = (SELECT key FROM suites WHERE layout = ?) WHERE run_id = ?",
            (to_json(run), run.suite.layout, run_id),
        )
        return run

    def has_observations(self, run_id: str) -> bool:
        return bool(self.db.scalar("SELECT stored FROM runs WHERE run_id = ?", (run_id,)))

    def has_gate(self, run_id: str, gate_id: str) -> bool:
        return bool(self.db.scalar("SELECT 1 FROM gates WHERE run_id = ? AND id = ?", (run_id, gate_id)))

    def positions(self, run: Run, case_ids: Sequence[str]) -> dict[str, int]:
        """Of some thousands of cases in the run's suite."""
        suite_key = self.db.scalar("SELECT key FROM suites WHERE layout = ?", (run.suite.layout,))
        marks = ",".join("?" * len(case_ids))
        sql = f"SELECT case_id, key & 0xFFFFFFFF FROM cases WHERE key >> 32 = ? AND case_id IN ({marks})"
        return dict(self.db.rows(sql, (suite_key, *case_ids)))

    def forget_problem(self, source: str, record_id: str) -> None:
        self.db.rows("DELETE FROM problems WHERE source = ? AND id = ?", (source, record_id))

    def clear(self) -> None:
        with self.transaction():
            for (table,) in self.db.rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
                self.db.rows(f"DELETE FROM {table}")


@contextmanager
def turn(mirror: Path) -> Iterator[None]:
    """Held by whoever writes or discards the mirror. It waits as long as another does."""
    with ExitStack() as stack:
        while True:
            try:
                # Short waits, because SQLite does not notice Ctrl-C during one.
                stack.enter_context(locks.hold(mirror.with_suffix(".lock"), wait_seconds=0.25))
                break
            except StoreError as error:
                if getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_BUSY":
                    raise
        yield


def is_busy(mirror: Path) -> bool:
    return locks.is_held(mirror.with_suffix(".lock"))


def discard(mirror: Path) -> None:
    # The file itself goes first: SQLite ignores a log without its file, but trusts a file without its log.
    for suffix in ("", "-wal", "-shm"):
        mirror.with_name(mirror.name + suffix).unlink(missing_ok=True)


def discard_if_damaged(mirror: Path) -> None:
    """Several readers may meet the same damage, and only the first should have the mirror rebuilt."""
    with turn(mirror):
        if not _is_intact(mirror):
            discard(mirror)


def _is_intact(mirror: Path) -> bool:
    try:
        with closing(Database(mirror)) as db:
            db.check()
    except StoreError:
        return False
    return True
