"""The ids of a project's runs and selections, read without a Store, which is slow to import."""

from contextlib import closing

from workbench.records.selection import ID_PREFIX, SELECTION_FILE
from workbench.store.database import Database
from workbench.store.paths import Paths
from workbench.store.schema import FORMAT

RUN_TIMES = "SELECT created_at, run_id FROM runs WHERE parent_run_id IS NULL"


def saved_selection_ids(paths: Paths) -> list[str]:
    return sorted(file.parent.name for file in paths.bundles.glob(f"{ID_PREFIX}*/{SELECTION_FILE}"))


def stored_run_ids(paths: Paths) -> list[str]:
    """Newest first."""
    rows = []
    for file in (paths.mirror, paths.evidence):
        if file.exists():
            with closing(Database(file)) as db:
                rows += db.rows(RUN_TIMES) if db.format == FORMAT else []
    return [run_id for _, run_id in sorted(rows, reverse=True)]
