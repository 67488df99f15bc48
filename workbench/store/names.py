"""The ids of a project's runs, read without a Store, which takes longer to import than this does to answer."""

from contextlib import closing

from workbench.store.database import Database
from workbench.store.paths import Paths
from workbench.store.schema import FORMAT

RUN_TIMES = "SELECT created_at, run_id FROM runs WHERE parent_run_id IS NULL"


def stored_run_ids(paths: Paths) -> list[str]:
    """Newest first."""
    rows = []
    for file in (paths.mirror, paths.evidence):
        if file.exists():
            with closing(Database(file)) as db:
                rows += db.rows(RUN_TIMES) if db.format == FORMAT else []
    return [run_id for _, run_id in sorted(rows, reverse=True)]
