"""A run's gates in order. Ours can be about a published run, so they may lie in both files."""

from functools import lru_cache

import msgspec

from workbench.records.gates import Gate
from workbench.store.store import Store

# Remembered by their text, since every list reads every run's gate and few of them change.
_decode = lru_cache(maxsize=4096)(msgspec.json.Decoder(Gate).decode)


def add_gate(store: Store, gate: Gate) -> None:
    """Make this the run's newest gate. One with the same id moves up rather than repeating."""
    published = store.mirror and store.mirror.scalar("SELECT count(*) FROM gates WHERE run_id = ?", (gate.run_id,))
    store.writer.put_gate(gate, published_before=published or 0)


def read_gates(store: Store, run_id: str) -> list[Gate]:
    """Oldest first."""
    return [_decode(body) for body in _in_order(store, "WHERE run_id = ?", (run_id,)).get(run_id, [])]


def newest_gate(store: Store, run_id: str) -> Gate | None:
    bodies = _in_order(store, "WHERE run_id = ?", (run_id,)).get(run_id)
    return _decode(bodies[-1]) if bodies else None


def newest_gates(store: Store) -> dict[str, Gate]:
    """By run id."""
    return {run_id: _decode(bodies[-1]) for run_id, bodies in _in_order(store, "", ()).items()}


def _in_order(store: Store, where: str, parameters: tuple[str, ...]) -> dict[str, list[str]]:
    # Published gates have no time, so each of ours remembers how many of them it came after.
    sql = f"SELECT run_id, published_before, body FROM gates {where} ORDER BY key"
    placed: dict[str, list[tuple[float, str]]] = {}
    for db in store.databases:
        for run_id, published_before, body in db.rows(sql, parameters):
            earlier = placed.setdefault(run_id, [])
            earlier.append((len(earlier) + 1 if db is store.mirror else published_before + 0.5, body))
    return {run_id: [body for _, body in sorted(gates, key=lambda gate: gate[0])] for run_id, gates in placed.items()}
