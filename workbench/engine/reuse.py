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
        marks = footprint.marks() if footprint else []
        loaded = sorted(
            (name, state) for kind, name, state in marks if kind == "file" and name.endswith(".py") and state
        )
        self._name = digest("cache", [identity, footprint and footprint.live_state, loaded])
        if read:
            self._load(read_batches(store, self._name))

    def digest(self) -> str:
        """The identity, with all that the code is so far known to use."""
        return self._footprint.digest(self._identity, self._reused) if self._footprint else self._identity

    def add(self, call: bytes, slot: int) -> None:
        self._new[call] = slot

    def withhold(self, slots: set[int]) -> None:
        """These will not be stored as they were made, so they cannot be reused."""
        self._new = {call: slot for call, slot in self._new.items() if slot not in slots}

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
            marks = [mark for mark in used.marks if mark[0] != "file" or mark[1] not in amended]
            if batch.run_key in outdated or not all(self._holds(mark, amended) for mark in used.marks):
                outdated.add(batch.run_key)
                continue
            self._reused += marks
            self.known.update(batch.rows())

    def _holds(self, mark: Mark, amended: dict[str, str | None]) -> bool:
        """A file that the run wrote may be as the run found it or as the run left it."""
        kind, name, _ = mark
        if self._footprint is None:
            return True
        world = self._footprint.world
        if kind == "file" and name in amended:
            return amended[name] is None or world.holds((kind, name, amended[name])) or world.holds(mark)
        return world.holds(mark)
