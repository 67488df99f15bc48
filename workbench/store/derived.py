"""What a diagnosis reads in bulk, and what is kept so that no page has to read it again."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from workbench.records.errors import StoreError
from workbench.records.fields import Field, PackedTags
from workbench.records.jsontext import Json, to_json
from workbench.records.runs import Run
from workbench.records.values import Positions
from workbench.store.arrays import field_from, field_row
from workbench.store.database import Database
from workbench.store.schema import row_key
from workbench.store.store import Store
from workbench.store.trigrams import TrigramIndex
from workbench.store.writer import Attached, Writer

_BATCH = 2000
_PACKED = "packed"
_INDEX = "trigrams-1"
"""A change of their hash takes a new number."""
_KEEP_WAIT_MS = 200


def input_batches(store: Store, run: Run) -> Iterator[list[Json]]:
    """Every input of the suite, in order."""
    return map(_decoded, _input_rows(store, run))


def input_numbers(store: Store, run: Run) -> NDArray[np.int32]:
    """For each case in order, a number from 0 that only the cases with the same input share."""
    hashes = np.fromiter(map(hash, chain.from_iterable(_input_rows(store, run))), np.int64, run.suite.size)
    if np.diff(np.sort(hashes)).all():
        return np.arange(run.suite.size, dtype=np.int32)
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    # In order of first appearance, since hashes differ between processes.
    return np.argsort(np.argsort(first)).astype(np.int32)[kind]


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


def short_answers(store: Store, run: Run, slots: Positions, longest: int) -> Iterator[tuple[int, str, str]]:
    """The case's position, and the expected value and output as JSON text, where both may hold a label this short."""
    suite = row_key(store.home(run.run_id).suite_key, 0)
    rest = f"""CROSS JOIN cases ON cases.key = {suite} + wanted.value / {run.repeats}
               WHERE output_preview IS NULL AND expected_preview IS NULL AND output NOT NULL AND expected NOT NULL
               AND (output NOT LIKE '"%' OR length(json_extract(output, '$')) <= {longest})"""
    return _at_slots(store, run, slots, "expected, output", rest)


def read_derived_field(store: Store, field_id: str) -> Field | None:
    db = store.evidence
    rows = db.rows("SELECT kind, levels, data FROM derived_fields WHERE id = ?", (field_id,)) if db else []
    if not db or not rows:
        return None
    kind, levels, data = rows[0]
    if kind != _PACKED:
        return field_from(kind, levels, data)

    def bits_of(code: int) -> NDArray[np.uint8]:
        packed = db.scalar("SELECT data FROM derived_fields WHERE id = ?", (f"{field_id}/{code}",))
        return np.frombuffer(zlib.decompress(packed), np.uint8)

    return PackedTags.of(tuple(msgspec.json.decode(levels)), bits_of)


def keep_derived_field(store: Store, field_id: str, field: Field) -> None:
    rows = [(field_id, *field_row(field))]
    if isinstance(field, PackedTags):
        levels = (_compressed(field.bits_of(code)) for code in range(len(field.levels)))
        rows = [(field_id, _PACKED, to_json(field.levels), b"")]
        rows += [(f"{field_id}/{code}", "level", "", data) for code, data in enumerate(levels)]
    _keep_rows(store, rows)


def read_index(store: Store, owner: str) -> TrigramIndex | None:
    sql = "SELECT levels, data FROM derived_fields WHERE id = ?"
    rows = store.evidence.rows(sql, (f"{_INDEX}/{owner}",)) if store.evidence else []
    return TrigramIndex(int(rows[0][0]), rows[0][1]) if rows else None


def keep_index(store: Store, owner: str, index: TrigramIndex) -> None:
    _keep_rows(store, [(f"{_INDEX}/{owner}", _INDEX, str(index.block_rows), index.signatures)])


def keep_record(store: Store, record: Attached) -> None:
    _keep(store, lambda db: Writer(db).put(record))


def _compressed(bits: NDArray[np.uint8]) -> bytes:
    # Most words are rare, so their bits are runs of zeros, and looking only for runs is three times quicker.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(bits.data) + compressor.flush()


def _keep_rows(store: Store, rows: list[tuple[str, str, str, bytes]]) -> None:
    _keep(store, lambda db: db.insert("INSERT OR REPLACE INTO derived_fields", rows))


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
