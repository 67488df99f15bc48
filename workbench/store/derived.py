"""What a diagnosis reads in bulk, and what it keeps so as not to read it again."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec

from workbench.records.errors import StoreError
from workbench.records.fields import Field
from workbench.records.jsontext import Json, to_json
from workbench.records.runs import Run
from workbench.records.values import Positions
from workbench.store.arrays import field_from, field_row
from workbench.store.database import Database
from workbench.store.schema import row_key
from workbench.store.store import Store
from workbench.store.writer import Attached, Writer

_BATCH = 2000
_KEEP_WAIT_MS = 200


def input_batches(store: Store, run: Run) -> Iterator[list[Json]]:
    """Every input of the suite, in order."""
    return map(_decoded, _input_rows(store, run))


def input_numbers(store: Store, run: Run) -> list[int]:
    """For each case in order, a number from 0 that only the cases with the same input share."""
    numbers: dict[int, int] = {}
    return [numbers.setdefault(hash(text), len(numbers)) for rows in _input_rows(store, run) for (text,) in rows]


def _input_rows(store: Store, run: Run) -> Iterator[list[tuple[str]]]:
    home = store.home(run.run_id)
    sql = "SELECT coalesce(input, 'null') FROM cases WHERE key >= ? AND key < ?"
    for start in range(0, run.suite.size, _BATCH):
        yield home.db.rows(sql, (row_key(home.suite_key, start), row_key(home.suite_key, start + _BATCH)))


def inputs_at(store: Store, run: Run, positions: Positions) -> list[Json]:
    home = store.home(run.run_id)
    sql = "SELECT coalesce(input, 'null') FROM json_each(?) AS wanted CROSS JOIN cases ON cases.key = ? + wanted.value"
    return _decoded(home.db.rows(sql, (to_json(positions.tolist()), row_key(home.suite_key, 0))))


def system_errors(store: Store, run: Run, slots: Positions) -> Iterator[tuple[int, str, str]]:
    """The case's position, the type and the message of the error in each of these slots."""
    columns = "coalesce(json_extract(error, '$.type'), status), coalesce(json_extract(error, '$.message'), '')"
    return _at_slots(store, run, slots, columns)


def evaluator_errors(store: Store, run: Run, slots: Positions, criterion: str) -> Iterator[tuple[int, str]]:
    """The case's position and the evaluator's message in each of these slots."""
    for position, text in _at_slots(store, run, slots, "measurements"):
        yield position, msgspec.json.decode(text).get(criterion, {}).get("rationale") or ""


def short_answers(store: Store, run: Run, slots: Positions) -> Iterator[tuple[int, str, str]]:
    """The case's position, and the expected value and output as JSON text, where both are there and short."""
    suite = row_key(store.home(run.run_id).suite_key, 0)
    rest = f"""CROSS JOIN cases ON cases.key = {suite} + wanted.value / {run.repeats}
               WHERE output_preview IS NULL AND expected_preview IS NULL AND output NOT NULL AND expected NOT NULL"""
    return _at_slots(store, run, slots, "expected, output", rest)


def read_derived_field(store: Store, field_id: str) -> Field | None:
    sql = "SELECT kind, levels, data FROM derived_fields WHERE id = ?"
    rows = store.evidence.rows(sql, (field_id,)) if store.evidence else []
    return field_from(*rows[0]) if rows else None


def keep_derived_field(store: Store, field_id: str, field: Field) -> None:
    row = (field_id, *field_row(field))
    _keep(store, lambda db: db.rows("INSERT OR REPLACE INTO derived_fields VALUES (?,?,?,?)", row))


def keep_record(store: Store, record: Attached) -> None:
    _keep(store, lambda db: Writer(db).put(record))


def _keep(store: Store, write: Callable[[Database], object]) -> None:
    """What is kept here can be derived again, so a read-only, full or busy store is no error and no cause to wait."""
    with suppress(StoreError):
        path = store.paths.evidence if store.paths.evidence.exists() else store.writer.db.path
        with closing(Database(path, writable=True)) as db:
            db.rows(f"PRAGMA busy_timeout = {_KEEP_WAIT_MS}")
            with db.transaction():
                write(db)


def _at_slots(store: Store, run: Run, slots: Positions, columns: str, rest: str = "") -> Iterator[Any]:
    home = store.home(run.run_id)
    sql = f"""SELECT wanted.value / {run.repeats}, {columns} FROM json_each(?) AS wanted
              CROSS JOIN observations ON observations.key = ? + wanted.value {rest}"""
    return home.db.stream(sql, (to_json(slots.tolist()), row_key(home.run_key, 0)))


def _decoded(rows: list[tuple[str]]) -> list[Json]:
    return msgspec.json.decode(f"[{','.join([text for (text,) in rows])}]", type=list)
