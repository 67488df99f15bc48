"""Reading the records attached to runs, and the small facts kept beside them."""

import msgspec

from workbench.records.jsontext import Json
from workbench.store.database import Database
from workbench.store.store import Store
from workbench.store.writer import Attached


def read_attached[Record: Attached](store: Store, kind: type[Record], run_id: str | None = None) -> list[Record]:
    """Records of one kind, about one run or all; the published ones first, each group oldest first."""
    if run_id is None:
        rows = store.rows("SELECT body FROM records WHERE kind = ? ORDER BY key", (kind.KIND,))
    else:
        rows = store.rows("SELECT body FROM records WHERE kind = ? AND run_id = ? ORDER BY key", (kind.KIND, run_id))
    return [msgspec.json.decode(body, type=kind) for (body,) in rows]


def find_attached[Record: Attached](store: Store, kind: type[Record], record_id: str) -> Record | None:
    rows = store.rows("SELECT body FROM records WHERE kind = ? AND id = ?", (kind.KIND, record_id))
    return msgspec.json.decode(rows[-1][0], type=kind) if rows else None


def read_meta(db: Database | None, name: str) -> Json:
    text = db.scalar("SELECT value FROM meta WHERE name = ?", (name,)) if db else None
    return None if text is None else msgspec.json.decode(text)
