"""Earlier results of one system or evaluator that still stand."""

import hashlib
from collections import defaultdict

import msgspec
from msgspec import Struct

from workbench.engine.footprint import Footprint
from workbench.engine.marks import Mark
from workbench.records.digests import digest
from workbench.records.jsontext import Json, to_json
from workbench.store.cache import CALL_BYTES, CachedBatch, add_batch, read_batches
from workbench.store.store import Store


class _Used(Struct, omit_defaults=True):
    marks: list[Mark] = []
    amendments: dict[str, str | None] = {}
    """See `Footprint.amendments`. They apply to all the batches of their run."""


def call_key(given: Json, repeat: int = 0) -> bytes:
    """The order of keys counts, since it can reach a prompt."""
    return hashlib.sha256(f"{repeat} {to_json(given)}".encode()).digest()[:CALL_BYTES]


class Reusable:
    def __init__(self, store: Store, identity: str, footprint: Footprint | None, *, read: bool) -> None:
        """Without `read`, earlier runs are passed over, though this one's results are kept for later."""
        self.known: dict[bytes, int] = {}
        """The key of the observation that answers each call."""
        self._store, self._identity, self._footprint = store, identity, footprint
        self._reused: list[Mark] = []
        self._new: dict[bytes, int] = {}
        self._amendments: dict[str, str | None] = {}
        self._has_saved = False
        loaded = sorted(each for each in footprint.marks() if each[0] == "file" and each[2]) if footprint else []
        self._name = digest("cache", [identity, footprint and footprint.live_state, loaded])
        if read:
            self._load(read_batches(store, self._name))

    def digest(self) -> str:
        """The identity, with all that the code is so far known to use."""
        return self._footprint.digest(self._identity, self._reused) if self._footprint else self._identity

    def add(self, call: bytes, slot: int) -> None:
        self._new[call] = slot

    def save(self, run_id: str, *, final: bool) -> None:
        """Call it in the transaction that stores the observations added."""
        if not self._new and not (final and self._has_saved):
            return
        used = _Used()
        if self._footprint:
            amendments = self._footprint.amendments(final=final)
            used = _Used(self._footprint.take_new(), dict(amendments.items() - self._amendments.items()))
            self._amendments = amendments
        if self._new or used != _Used():
            self.known.update(add_batch(self._store, self._name, run_id, used, self._new).rows())
        self._new, self._has_saved = {}, True

    def _load(self, batches: list[CachedBatch]) -> None:
        uses = [msgspec.json.decode(batch.used, type=_Used) for batch in batches]
        amendments: dict[int, dict[str, str | None]] = defaultdict(dict)
        for batch, used in zip(batches, uses, strict=True):
            amendments[batch.run_key] |= used.amendments
        outdated: set[int] = set()
        for batch, used in zip(batches, uses, strict=True):
            amended = amendments[batch.run_key]
            marks = [mark for mark in used.marks if mark[1] not in amended]
            own: list[Mark] = [("file", name, state) for _, name, _ in used.marks if (state := amended.get(name))]
            world = self._footprint and self._footprint.world
            if batch.run_key in outdated or (world and not all(map(world.holds, marks + own))):
                outdated.add(batch.run_key)
                continue
            self._reused += marks
            self.known.update(batch.rows())
