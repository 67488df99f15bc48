"""What is worked out from a run's cases and kept, so that no page has to read them again."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from workbench.records.errors import StoreError
from workbench.records.fields import Field, PackedTags
from workbench.records.jsontext import to_json
from workbench.store.arrays import field_from, field_row
from workbench.store.database import Database, damaged
from workbench.store.store import Store
from workbench.store.trigrams import COLUMNS, TrigramIndex
from workbench.store.writer import Attached, Writer

_KEEP_WAIT_MS = 200
_PACKED = "packed"
_INDEX = "trigrams-2"
"""A change of their hash or layout takes a new number."""

type _Row = tuple[str, str, bytes]
"""A kind, its levels as JSON, and its data."""


def read_derived_field(store: Store, field_id: str) -> Field | None:
    if (row := _read(store, field_id)) is None:
        return None
    if row[0] != _PACKED:
        return field_from(*row)
    levels = tuple(msgspec.json.decode(row[1]))
    return PackedTags.of(levels, lambda code: np.frombuffer(zlib.decompress(_part(store, field_id, code)), np.uint8))


def keep_derived_field(store: Store, field_id: str, field: Field) -> None:
    if isinstance(field, PackedTags):
        levels = (_compressed(field.bits_of(code)) for code in range(len(field.levels)))
        _keep_row(store, field_id, (_PACKED, to_json(field.levels), b""), levels)
    else:
        _keep_row(store, field_id, field_row(field))


def read_index(store: Store, owner: str) -> TrigramIndex | None:
    row = _read(store, index_id := f"{_INDEX}/{owner}")
    return row and TrigramIndex(int(row[1]), partial(_part, store, index_id))


def keep_index(store: Store, owner: str, index: TrigramIndex) -> None:
    _keep_row(store, f"{_INDEX}/{owner}", (_INDEX, str(index.block_rows), b""), map(index.column, range(COLUMNS)))


def keep_record(store: Store, record: Attached) -> None:
    _keep(store, lambda db: Writer(db).put(record))


def _read(store: Store, row_id: str) -> _Row | None:
    sql = "SELECT kind, levels, data FROM derived_fields WHERE id = ?"
    return next(iter(store.evidence.rows(sql, (row_id,))), None) if store.evidence else None


def _part(store: Store, row_id: str, number: int) -> bytes:
    if (row := _read(store, f"{row_id}/{number}")) is None:
        raise damaged(store.paths.evidence, f"a part of {row_id} is missing")
    return row[2]


def _keep_row(store: Store, row_id: str, row: _Row, parts: Iterable[bytes] = ()) -> None:
    """Numbered parts have rows of their own, so that one is read without the others."""
    rows = [(row_id, *row), *((f"{row_id}/{number}", "part", "", data) for number, data in enumerate(parts))]
    _keep(store, lambda db: db.insert("INSERT OR REPLACE INTO derived_fields", rows))


def _compressed(bits: NDArray[np.uint8]) -> bytes:
    # Most words are rare, so their bits are runs of zeros, and looking only for runs is three times quicker.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(bits.data) + compressor.flush()


def _keep(store: Store, write: Callable[[Database], object]) -> None:
    """What is kept here can be derived again, so a read-only, full or busy store is no error and no cause to wait."""
    with suppress(StoreError):
        path = store.paths.evidence if store.paths.evidence.exists() else store.writer.db.path
        with closing(Database(path, writable=True)) as db:
            db.rows(f"PRAGMA busy_timeout = {_KEEP_WAIT_MS}")
            with db.transaction():
                write(db)
