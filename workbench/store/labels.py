"""Writing people's labels."""

from collections.abc import Sequence

from workbench.records.labels import Label
from workbench.store.store import Store


def put_labels(store: Store, labels: Sequence[Label]) -> None:
    """All or none, and on the disk before this returns: a person's verdict cannot be recomputed."""
    store.writer.db.rows("PRAGMA synchronous = FULL")
    with store.writer.transaction():
        for label in labels:
            store.writer.put(label)
