"""The models behind a judge's stored verdicts, and the writing of labels."""

from collections.abc import Sequence

from workbench.records.labels import SERVED_MODEL, Label
from workbench.records.runs import Run
from workbench.store.cases import key_range
from workbench.store.store import Store


def served_models(store: Store, run: Run, criterion: str) -> list[str | None]:
    """Every model that a provider named as the author of one of the run's verdicts."""
    home = store.home(run.run_id)
    rows = home.db.rows(
        f"""SELECT DISTINCT json_extract(each.value, '$.detail.{SERVED_MODEL}')
            FROM observations, json_each(measurements) AS each
            WHERE observations.key >= ? AND observations.key < ? AND each.key = ?
              AND json_extract(each.value, '$.value') IS NOT NULL""",
        (*key_range(home.run_key), criterion),
    )
    return sorted((model for (model,) in rows), key=str)


def put_labels(store: Store, labels: Sequence[Label]) -> None:
    """All or none, and on the disk before this returns: a person's verdict cannot be recomputed."""
    store.writer.db.rows("PRAGMA synchronous = FULL")
    with store.writer.transaction():
        for label in labels:
            store.writer.put(label)
