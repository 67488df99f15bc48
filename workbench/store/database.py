"""One SQLite file of ours. Every SQLite failure leaves here as a StoreError that names the file."""

import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, chain
from pathlib import Path
from typing import Any

from workbench.records.errors import StoreError, UsageError
from workbench.store.schema import FORMAT, migrate

# An import of a million rows holds the write lock for less than this.
_BUSY_SECONDS = 120
_ROWS_PER_INSERT = 50
_VFS_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_RESTORE = "Restore it, or move it away to start afresh."
_REMEDIES = {
    "SQLITE_FULL": "The disk is full. Free some space and try again; what was already stored is intact.",
    "SQLITE_IOERR": "The disk refused a read or write, perhaps because it is full. What was stored is intact.",
    "SQLITE_BUSY": "Another process has held it for too long. Try again when that one ends.",
    "SQLITE_READONLY": "It is read-only. Work in a copy of the project that you can write to.",
    "SQLITE_CANTOPEN": "Check that the project folder exists and that you may write to it.",
}


class DamagedStoreError(StoreError):
    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


def damaged(path: Path, cause: object) -> DamagedStoreError:
    return DamagedStoreError(f"{path}: {cause}. It is damaged and was left as it is. {_RESTORE}", path)


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Open a WAL database without ever changing it."""
    try:
        return _connect_reading(path, "mode=ro")
    except sqlite3.Error as error:
        # A read-only folder or a full disk cannot take the side files through which readers share a WAL.
        if _code(error) not in ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL"):
            raise
    if not path.with_name(f"{path.name}-wal").exists():
        return _connect_reading(path, "mode=ro&immutable=1")
    # A killed writer's last commits are in the WAL. This reads it into private memory, and takes no lock.
    return _connect_reading(path, f"mode=ro&vfs={_VFS_WITHOUT_LOCKS}", "PRAGMA locking_mode = EXCLUSIVE")


def file_uri(path: Path) -> str:
    # SQLite refuses a host in a URI, so that of a Windows share goes in the path.
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _connect_reading(path: Path, options: str, *pragmas: str) -> sqlite3.Connection:
    uri = f"{file_uri(path)}?{options}"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=5, check_same_thread=False)
    try:
        for pragma in (*pragmas, "PRAGMA user_version"):
            connection.execute(pragma)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _code(error: sqlite3.Error) -> str:
    """The primary result code: SQLITE_IOERR for SQLITE_IOERR_WRITE."""
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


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

    def insert(self, into: str, rows: Iterable[Sequence[object]]) -> None:
        """`into` is the statement up to VALUES. Fifty rows at a time take two thirds as long as one by one."""
        for batch in batched(rows, _ROWS_PER_INSERT, strict=False):
            marks = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
            self.rows(f"{into} VALUES {marks}", list(chain.from_iterable(batch)))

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

    def check(self) -> None:
        """Read the whole file, and raise if its structure is damaged."""
        if self.scalar("PRAGMA integrity_check(1)") != "ok":
            raise damaged(self.path, "its pages do not fit together")

    def close(self) -> None:
        self._connection.close()

    def _checked_format(self) -> int:
        ((found, tables),) = self.rows("SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version")
        if found <= 0 and tables:
            raise damaged(self.path, "this is not a workbench's store")
        if found > FORMAT:
            raise StoreError(
                f"{self.path} has format {found}, and this workbench reads up to {FORMAT}. "
                "It was left as it is. Upgrade oloproof-workbench to open it."
            )
        return int(found)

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
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object[:80]!a} is not valid text. Type it in the terminal's encoding.") from error
        except sqlite3.DatabaseError as error:
            if _code(error) in _DAMAGED:
                raise damaged(self.path, error) from error
            raise StoreError(f"{self.path}: {error}. {_REMEDIES.get(_code(error), '')}".strip()) from error
