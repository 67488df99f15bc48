"""Every write to a file in our schema. Each method is one transaction, or joins the caller's."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Protocol

import msgspec

from workbench.records.cases import Case, Observation, Suite
from workbench.records.fields import fields_of
from workbench.records.gates import Gate
from workbench.records.jsontext import Json, preview, storable, to_json
from workbench.records.metrics import Metric
from workbench.records.runs import Run
from workbench.records.values import series_of, slots_of
from workbench.store.arrays import write_fields, write_series
from workbench.store.database import Database
from workbench.store.schema import row_key

# A list reads a body shorter than this whole; a longer one has a preview stored before it.
_LONG_BODY = 2000
# SQLite stores NaN as NULL, and Python binds it several times faster than None.
_NULL = float("nan")


class Attached(Protocol):
    """A record about a run: a sign-off, comparison, diagnosis or label."""

    KIND: ClassVar[str]

    @property
    def id(self) -> str: ...
    @property
    def run_id(self) -> str: ...


class Writer:
    def __init__(self, db: Database) -> None:
        self.db = db

    def transaction(self) -> AbstractContextManager[None]:
        return self.db.transaction()

    def put_suite(self, suite: Suite, cases: Sequence[Case]) -> None:
        """Store the cases, unless this very layout is already here."""
        with self.transaction():
            if self.db.rows("SELECT 1 FROM suites WHERE layout = ?", (suite.layout,)):
                return
            self.db.rows("INSERT INTO suites (layout) VALUES (?)", (suite.layout,))
            key = self.db.scalar("SELECT last_insert_rowid()")
            rows = (_case_row(index, case) for index, case in enumerate(cases, row_key(key, 0)))
            self.db.insert("INSERT INTO cases", rows)
            write_fields(self.db, key, fields_of(cases))

    def put_run(self, run: Run, slice_metrics: Sequence[Metric] = (), *, seen_at: float | None = None) -> None:
        """Add a run whose suite is stored, or replace its header. `seen_at` is its last sign of life."""
        with self.transaction():
            self.db.rows(
                """INSERT INTO runs (run_id, suite_key, parent_run_id, created_at, seen_at, running, header,
                                     slice_metrics)
                   VALUES (?1, (SELECT key FROM suites WHERE layout = ?2), ?3, ?4, ?5, ?6, ?7, ?8)
                   ON CONFLICT (run_id) DO UPDATE
                   SET seen_at = max(seen_at, ?5), running = ?6, header = ?7, slice_metrics = ?8""",
                (
                    run.run_id,
                    run.suite.layout,
                    run.parent_run_id,
                    run.created_at.timestamp(),
                    seen_at or time.time(),
                    run.status == "RUNNING",
                    to_json(run),
                    to_json(slice_metrics),
                ),
            )

    def add_observations(self, run: Run, observations: Sequence[Observation], *, seen_at: float | None = None) -> None:
        """Store a batch, in any order. Thousands at a time is quickest."""
        if not observations:
            return
        with self.transaction():
            ((run_key, suite_key),) = self.db.rows("SELECT key, suite_key FROM runs WHERE run_id = ?", (run.run_id,))

            def expected_at(position: int) -> Json:
                text = self.db.scalar("SELECT expected FROM cases WHERE key = ?", (row_key(suite_key, position),))
                return text and msgspec.json.decode(text)

            slots = slots_of(observations, run.repeats)
            rows = map(_observation_row, (slots + row_key(run_key, 0)).tolist(), observations, strict=True)
            self.db.insert("INSERT OR REPLACE INTO observations", rows)
            added = write_series(self.db, run_key, slots, series_of(observations, expected_at))
            self.db.rows(
                "UPDATE runs SET stored = stored + ?, seen_at = max(seen_at, ?) WHERE key = ?",
                (added, seen_at or time.time(), run_key),
            )

    def put_gate(self, gate: Gate, *, published_before: int = 0) -> None:
        """Store a gate as its run's newest. Use `store.gates.add_gate`, which orders it across both files."""
        with self.transaction():
            self.db.rows(
                "INSERT OR REPLACE INTO gates (run_id, id, published_before, body) VALUES (?,?,?,?)",
                (gate.run_id, gate.id, published_before, to_json(gate)),
            )

    def put(self, record: Attached) -> None:
        """Store a record as the newest of its kind, in place of any with its id."""
        with self.transaction():
            self.db.rows(
                "INSERT OR REPLACE INTO records (kind, id, run_id, body) VALUES (?,?,?,?)",
                (record.KIND, record.id, record.run_id, to_json(record)),
            )

    def remove(self, kind: type[Attached], record_id: str) -> None:
        with self.transaction():
            self.db.rows("DELETE FROM records WHERE kind = ? AND id = ?", (kind.KIND, record_id))

    def set_meta(self, name: str, value: object) -> None:
        with self.transaction():
            self.db.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, to_json(value)))

    def report_problem(self, source: str, record_id: str, message: str) -> None:
        """Note a record that could not be read, for the pages to show."""
        with self.transaction():
            self.db.rows("INSERT OR REPLACE INTO problems VALUES (?,?,?)", storable((source, record_id, message)))


def _case_row(key: int, case: Case) -> tuple[object, ...]:
    given = "" if case.input is None else to_json(case.input)
    expected = "" if case.expected is None else to_json(case.expected)
    return (
        key,
        case.id,
        _NULL if case.group_id is None else case.group_id,
        to_json(preview(case.input)) if len(given) > _LONG_BODY else _NULL,
        to_json(preview(case.expected)) if len(expected) > _LONG_BODY else _NULL,
        to_json(case.metadata) if case.metadata else _NULL,
        given or _NULL,
        expected or _NULL,
    )


def _observation_row(key: int, each: Observation) -> tuple[object, ...]:
    output = "" if each.output is None else to_json(each.output)
    return (
        key,
        each.status,
        _NULL if each.latency_ms is None else each.latency_ms,
        _NULL if each.cost_usd is None else each.cost_usd,
        _NULL if each.input_tokens is None else each.input_tokens,
        _NULL if each.output_tokens is None else each.output_tokens,
        1 if each.cached else 0,
        to_json(preview(each.output)) if len(output) > _LONG_BODY else _NULL,
        to_json(each.error) if each.error else _NULL,
        to_json(each.measurements),
        output or _NULL,
        to_json(each.artifacts) if each.artifacts else _NULL,
    )
