"""Locks that the operating system releases when their process dies, however it dies.

Each is an empty SQLite file in an exclusive transaction, which behaves alike on every platform.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from workbench.records.errors import StoreError
from workbench.store.database import file_uri


@contextmanager
def hold(path: Path, *, wait_seconds: float = 5, remove: bool = False) -> Iterator[None]:
    try:
        connection = sqlite3.connect(path, isolation_level=None, timeout=wait_seconds, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        raise StoreError(f"{path}: could not take this lock ({error}). Try again.") from error
    try:
        yield
    finally:
        connection.close()
        if remove:
            with suppress(OSError):
                path.unlink()


def is_held(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file_uri(path)}?mode=ro", uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False
