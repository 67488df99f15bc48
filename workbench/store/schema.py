"""The one schema of evidence.sqlite and mirror.sqlite, as the steps that build it.

A released step is never edited: a change is a new step. `PRAGMA user_version` counts the steps applied.
"""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

PAGE_SLOTS = 4096
"""Slots in one page of a series."""


def row_key(owner_key: int, index: int) -> int:
    """Cases and observations are keyed so that a suite's or a run's rows lie together, in order."""
    return owner_key << 32 | index


_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE suites (key INTEGER PRIMARY KEY, layout TEXT NOT NULL UNIQUE);
CREATE TABLE cases (
    key INTEGER PRIMARY KEY, case_id TEXT NOT NULL, group_id TEXT,
    input_preview TEXT, expected_preview TEXT, metadata TEXT, input TEXT, expected TEXT
);
CREATE INDEX cases_by_id ON cases (key >> 32, case_id);
CREATE TABLE fields (
    suite_key INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, levels TEXT NOT NULL, data BLOB NOT NULL,
    UNIQUE (suite_key, name)
);
CREATE TABLE derived_fields (id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, levels TEXT NOT NULL, data BLOB NOT NULL);

CREATE TABLE runs (
    key INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, suite_key INTEGER NOT NULL, parent_run_id TEXT,
    created_at REAL NOT NULL, seen_at REAL NOT NULL, running INTEGER NOT NULL, stored INTEGER NOT NULL DEFAULT 0,
    header TEXT NOT NULL, slice_metrics TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX runs_running ON runs (run_id) WHERE running;
CREATE INDEX runs_by_time ON runs (created_at, run_id) WHERE parent_run_id IS NULL;
CREATE TABLE observations (
    key INTEGER PRIMARY KEY, status TEXT NOT NULL, latency_ms REAL, cost_usd REAL, input_tokens REAL,
    output_tokens REAL, cached INTEGER NOT NULL, output_preview TEXT, error TEXT, measurements TEXT,
    output TEXT, artifacts TEXT
);
CREATE TABLE series (
    run_key INTEGER NOT NULL, name TEXT NOT NULL, page INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (run_key, name, page)
);

CREATE TABLE cache (
    key INTEGER PRIMARY KEY, identity TEXT NOT NULL, run_key INTEGER NOT NULL, used TEXT NOT NULL,
    calls BLOB NOT NULL, slots BLOB NOT NULL
);
CREATE INDEX cache_by_identity ON cache (identity);

CREATE TABLE gates (
    key INTEGER PRIMARY KEY, run_id TEXT NOT NULL, id TEXT NOT NULL, published_before INTEGER NOT NULL,
    body TEXT NOT NULL, UNIQUE (run_id, id)
);
CREATE TABLE records (
    key INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL, run_id TEXT NOT NULL, body TEXT NOT NULL,
    UNIQUE (kind, id)
);
CREATE INDEX records_by_run ON records (kind, run_id);
CREATE TABLE problems (source TEXT NOT NULL, id TEXT NOT NULL, message TEXT NOT NULL, PRIMARY KEY (source, id))
"""


def _create_tables(db: Database) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)


_STEPS: tuple[Callable[[Database], None], ...] = (_create_tables,)
FORMAT = len(_STEPS)


def migrate(connection: sqlite3.Connection, applied: int) -> None:
    """Apply the missing steps inside the caller's transaction."""
    from sqlite_utils import Database  # Slow to import, and needed only when a file is new or old.

    db = Database(connection, execute_plugins=False, recursive_triggers=False)
    for step in _STEPS[applied:]:
        step(db)
    connection.execute(f"PRAGMA user_version = {FORMAT}")
