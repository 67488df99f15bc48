"""One SQLite file of ours. Every SQLite failure leaves here as a StoreError that names the file."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from workbench.records.errors import StoreError
from workbench.store.schema import FORMAT, migrate

# An import of a million rows holds the write lock for less than this.
_BUSY_SECONDS = 120
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_REMEDIES = {
    "SQLITE_FULL": "The disk is full. Free some space and try again; what was already stored is intact.",
    "SQLITE_IOERR": "The disk refused a read or write, perhaps because it is full. What was stored is intact.",
    "SQLITE_BUSY": "Another process has held it for too long. Try again when that one ends.",
    "SQLITE_READONLY": "It is read-only. Work in a copy of the project that you can write to.",
    "SQLITE_CANTOPEN": "Check that the project folder exists and that you may write to it.",
    **dict.fromkeys(_DAMAGED, "It is damaged and was left as it is. Restore it, or move it away to start afresh."),
}


class DamagedStoreError(StoreError):
    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Open a WAL database without ever changing it."""

    def connect(option: str) -> sqlite3.Connection:
        uri = f"{path.as_uri()}?{option}"
        return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=5, check_same_thread=False)

    connection = connect("mode=ro")
    try:
        connection.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        connection.close()
        # A read-only folder cannot take the WAL's side files. With no WAL there, nothing is missed.
        unwritable = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY"))
        if not unwritable or path.with_name(f"{path.name}-wal").exists():
            raise
        return connect("immutable=1")
    return connection


class Database:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        """Writable, it is created or migrated as needed. Read-only, `format` says what it holds."""
        self.path = path
        with self._translated():
            if writable:
                self._connection = sqlite3.connect(
                    path, isolation_level=None, timeout=_BUSY_SECONDS, check_same_thread=False
                )
            else:
                self._connection = connect_read_only(path)
        try:
            self.format = self._checked_format()
            if writable and self.format < FORMAT:
                self._migrate()
        except StoreError:
            self.close()
            raise

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._translated():
            return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        with self._translated():
            yield from self._connection.execute(sql, parameters)

    def scalar(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._translated():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and durable once it ends. Inside another transaction, it joins that one."""
        if self._connection.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            # Open pages poll this. It is random so that a replaced file never repeats a revision.
            self.rows("INSERT OR REPLACE INTO meta VALUES ('revision', random())")
            self.rows("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    def close(self) -> None:
        self._connection.close()

    def _checked_format(self) -> int:
        found: int = self.scalar("PRAGMA user_version")
        if found > FORMAT:
            raise StoreError(
                f"{self.path} has format {found}, and this workbench reads up to {FORMAT}. "
                "It was left as it is. Upgrade oloproof-workbench to open it."
            )
        return found

    def _migrate(self) -> None:
        self.rows("PRAGMA page_size = 16384")
        self._enable_wal()
        with self.transaction(), self._translated():
            # Another process may have migrated it while this one waited for the lock.
            migrate(self._connection, self._checked_format())
        self.format = FORMAT

    def _enable_wal(self) -> None:
        # Changing the journal mode does not wait for a lock, so two first runs can collide here.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)
        self.rows("PRAGMA journal_mode = WAL")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            message = f"{self.path}: {error}. {_REMEDIES.get(code, '')}".strip()
            raise (DamagedStoreError(message, self.path) if code in _DAMAGED else StoreError(message)) from error
