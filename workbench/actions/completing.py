"""Names for the shell to complete. It runs at each Tab, so it loads no arrays and mirrors nothing."""

from pathlib import Path

from workbench.records.digests import short_run_id
from workbench.records.errors import WorkbenchError
from workbench.store.names import saved_selection_ids, stored_run_ids
from workbench.store.paths import find_project

_MOST_NAMES = 30


def run_names(config: Path | None, typed: str) -> list[str]:
    try:
        ids = stored_run_ids(find_project(config.parent if config else None))
    except WorkbenchError, OSError:
        return []
    names = ids if typed.startswith("run_") else ["latest", *map(short_run_id, ids)]
    return [name for name in names if name.lower().startswith(typed.lower())][:_MOST_NAMES]


def selection_names(config: Path | None, typed: str) -> list[str]:
    try:
        ids = saved_selection_ids(find_project(config.parent if config else None))
    except WorkbenchError, OSError:
        return []
    return [each for each in ids if each.startswith(typed)][:_MOST_NAMES]
