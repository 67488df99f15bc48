"""Series and fields as blobs, so that a million values load in milliseconds.

A series is kept in fixed pages: a batch rewrites only the pages that it touches, so a run in progress,
a killed run and a finished one are read the same way.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from workbench.records.fields import Field
from workbench.records.jsontext import to_json
from workbench.records.values import Positions, blank_series
from workbench.store.database import Database
from workbench.store.schema import PAGE_SLOTS


class _Lazy[T](Mapping[str, T]):
    def __init__(self, names: Iterable[str], load: Callable[[str], T]) -> None:
        self._loaded: dict[str, T | None] = dict.fromkeys(names)
        self._load = load

    def __getitem__(self, name: str) -> T:
        found = self._loaded[name]
        if found is None:
            found = self._loaded[name] = self._load(name)
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._loaded

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded)

    def __len__(self) -> int:
        return len(self._loaded)


def write_series(db: Database, run_key: int, slots: Positions, series: Mapping[str, NDArray[Any]]) -> int:
    """Merge a batch into the run's pages, and return how many of its slots are new."""
    order = np.argsort(slots, kind="stable")
    pages, starts = np.unique(slots[order] // PAGE_SLOTS, return_index=True)
    added = 0
    for page, members in zip(pages.tolist(), np.split(order, starts[1:]), strict=True):
        offsets = slots[members] % PAGE_SLOTS
        for name, values in series.items():
            key = (run_key, name, page)
            stored = np.frombuffer(
                db.scalar("SELECT data FROM series WHERE run_key = ? AND name = ? AND page = ?", key) or b"",
                values.dtype,
            )
            merged = blank_series(name, max(len(stored), int(offsets[-1]) + 1))
            merged[: len(stored)] = stored
            merged[offsets] = values[members]
            if name == "status":
                added += int(np.count_nonzero(merged) - np.count_nonzero(stored))
            db.rows("INSERT OR REPLACE INTO series VALUES (?,?,?,?)", (*key, merged.tobytes()))
    return added


def read_series(db: Database, run_key: int, length: int) -> Mapping[str, NDArray[Any]]:
    def load(name: str) -> NDArray[Any]:
        whole = blank_series(name, length)
        for page, data in db.stream("SELECT page, data FROM series WHERE run_key = ? AND name = ?", (run_key, name)):
            part = np.frombuffer(data, whole.dtype)
            whole[page * PAGE_SLOTS : page * PAGE_SLOTS + len(part)] = part
        whole.flags.writeable = False
        return whole

    names = db.rows("SELECT DISTINCT name FROM series WHERE run_key = ?", (run_key,))
    return _Lazy((name for (name,) in names), load)


def write_fields(db: Database, suite_key: int, fields: Mapping[str, Field]) -> None:
    rows = ((suite_key, name, *field_row(field)) for name, field in fields.items())
    db.insert("INSERT INTO fields", rows)


def read_fields(db: Database, suite_key: int) -> Mapping[str, Field]:
    def load(name: str) -> Field:
        (row,) = db.rows("SELECT kind, levels, data FROM fields WHERE suite_key = ? AND name = ?", (suite_key, name))
        return field_from(*row)

    names = db.rows("SELECT name FROM fields WHERE suite_key = ? ORDER BY rowid", (suite_key,))
    return _Lazy((name for (name,) in names), load)


def field_row(field: Field) -> tuple[str, str, bytes]:
    return field.kind, to_json(field.levels), field.data.tobytes()


def field_from(kind: Any, levels: str, blob: bytes) -> Field:
    data = np.frombuffer(blob, np.float64 if kind == "number" else np.int32)
    return Field(kind, data.reshape(2, -1) if kind == "tags" else data, tuple(msgspec.json.decode(levels)))
