"""A project's two files, read as one. A Store serves one request or one command."""

from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from workbench.records.errors import NotFoundError, ReadOnlyError, StoreError
from workbench.store import locks
from workbench.store.database import Database
from workbench.store.paths import Paths
from workbench.store.schema import FORMAT
from workbench.store.writer import Writer

# Checking a file of this size takes some milliseconds.
_CHECKED_BYTES = 2 * 2**20


@dataclass(frozen=True)
class Home:
    """Where a run's rows are."""

    db: Database
    run_key: int
    suite_key: int


class Store:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._writer: Writer | None = None
        self._reader: Database | None = None
        self._opened: list[Database] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with closing(self):
            if error:
                self.raise_if_damaged(error)

    def raise_if_damaged(self, error: BaseException) -> None:
        """SQLite does not notice all damage as it reads, so an error that nothing expected may come of some."""
        if not isinstance(error, ValueError | LookupError | TypeError):
            return
        for db in self._opened:
            db.check()
        if isinstance(error, msgspec.DecodeError | UnicodeDecodeError) and self._opened:
            files = " or ".join(dict.fromkeys(str(db.path) for db in self._opened))
            raise StoreError(f"{files} holds a damaged record ({error}). Restore it, or move it away.") from error

    def close(self) -> None:
        for db in self._opened:
            db.close()

    @property
    def writer(self) -> Writer:
        """Writes to the evidence file, which comes into being on first use."""
        if self._writer is None:
            if self.paths.read_only:
                raise ReadOnlyError(f"{self.paths.root} is read-only. Work in a copy that you can write to.")
            try:
                self.paths.create(self.paths.evidence.parent)
            except OSError as error:
                raise StoreError(
                    f"{self.paths.folder}: cannot write here ({error.strerror}). "
                    "Free some space, or work in a copy of the project that you can write to."
                ) from error
            self._check_before_writing()
            self._writer = Writer(self._open(self.paths.evidence, writable=True))
        return self._writer

    def running(self, run_id: str) -> AbstractContextManager[None]:
        """Held from before a run is first stored until it is last stored. Without it, it reads as interrupted."""
        self.writer  # noqa: B018 - makes the folder, or says why it cannot
        self.paths.create(self.paths.locks)
        return locks.hold(self.paths.locks / run_id, remove=True)

    @property
    def evidence(self) -> Database | None:
        """None until something is first stored, by this process or another."""
        if self._writer is None and self._reader is None and self.paths.evidence.exists():
            db = self._open(self.paths.evidence)
            self._reader = db if db.format == FORMAT else self.writer.db if db.format else None
        return self._writer.db if self._writer else self._reader

    @cached_property
    def mirror(self) -> Database | None:
        """None while it is absent or unusable: whoever keeps it up to date rebuilds it."""
        try:
            db = self._open(self.paths.mirror)
        except StoreError:
            return None
        return db if db.format == FORMAT else None

    @property
    def databases(self) -> list[Database]:
        """The mirror first, so that what we add to a published run comes after what it had."""
        return [db for db in (self.mirror, self.evidence) if db]

    def rows(self, sql: str, parameters: tuple[object, ...] = ()) -> list[Any]:
        return [row for db in self.databases for row in db.rows(sql, parameters)]

    def home(self, run_id: str) -> Home:
        for db in self.databases:
            for run_key, suite_key in db.rows("SELECT key, suite_key FROM runs WHERE run_id = ?", (run_id,)):
                return Home(db, run_key, suite_key)
        raise NotFoundError(f"This project has no run {run_id}. `oloproof runs` lists those that it has.")

    def _check_before_writing(self) -> None:
        """Even closing a writable connection changes the file, so one that is newer or damaged must not get one."""
        if self.paths.evidence.exists():
            with closing(Database(self.paths.evidence)) as db:
                if db.path.stat().st_size <= _CHECKED_BYTES:
                    db.check()

    def _open(self, path: Path, *, writable: bool = False) -> Database:
        self._opened.append(Database(path, writable=writable))
        return self._opened[-1]
