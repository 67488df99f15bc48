"""The cache: which stored observations answered which calls. It points at them and copies nothing.

It is a log, a row to a batch, so that adding to it never rewrites an index of a million random keys.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.records.cases import Observation
from workbench.records.jsontext import to_json
from workbench.store.attached import read_meta
from workbench.store.cases import OBSERVATION_COLUMNS, observation_from
from workbench.store.schema import row_key
from workbench.store.store import Store

CALL_BYTES = 16
"""The length of the digest that names a call."""


@dataclass(frozen=True)
class CachedBatch:
    run_key: int
    used: str
    """JSON: what the code had newly used by then. Earlier batches of the run hold the rest."""
    calls: bytes
    slots: bytes

    def rows(self) -> Iterator[tuple[bytes, int]]:
        """Each call with the key of its observation."""
        keys = np.frombuffer(self.slots, "<u4").astype(np.int64) + row_key(self.run_key, 0)
        calls = (self.calls[start : start + CALL_BYTES] for start in range(0, len(self.calls), CALL_BYTES))
        return zip(calls, keys.tolist(), strict=True)


def read_batches(store: Store, identity: str) -> list[CachedBatch]:
    """Oldest first."""
    sql = "SELECT run_key, used, calls, slots FROM cache WHERE identity = ? ORDER BY key"
    return [CachedBatch(*row) for row in store.writer.db.rows(sql, (identity,))]


def add_batch(store: Store, identity: str, run_id: str, used: object, slots_by_call: dict[bytes, int]) -> CachedBatch:
    """Call it in the transaction that stores the observations."""
    slots = np.array(list(slots_by_call.values()), "<u4").tobytes()
    batch = CachedBatch(store.home(run_id).run_key, to_json(used), b"".join(slots_by_call), slots)
    with store.writer.transaction():
        store.writer.db.rows(
            "INSERT INTO cache (identity, run_key, used, calls, slots) VALUES (?,?,?,?,?)",
            (identity, batch.run_key, batch.used, batch.calls, batch.slots),
        )
    return batch


def read_observations(store: Store, keys: Sequence[int]) -> dict[int, Observation]:
    """By key. Their positions are those of the runs that made them, so they mean nothing here."""
    if not keys:
        return {}
    sql = f"SELECT {OBSERVATION_COLUMNS} FROM observations WHERE key IN (SELECT value FROM json_each(?))"
    return {row[0]: observation_from(row, 1) for row in store.writer.db.rows(sql, (to_json(keys),))}


def salt(store: Store) -> bytes:
    """This store's own, for hashes of what may be secret."""
    if read_meta(store.writer.db, "salt") is None:
        with store.writer.transaction():
            store.writer.set_meta("salt", read_meta(store.writer.db, "salt") or secrets.token_hex(16))
    return bytes.fromhex(read_meta(store.writer.db, "salt"))
