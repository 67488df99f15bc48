"""Opening a project for one command."""

from pathlib import Path

from workbench.store.database import DamagedStoreError
from workbench.store.mirror import discard_if_damaged
from workbench.store.paths import MIRROR_FILE, Paths, find_project
from workbench.store.store import Store


def open_store(config: Path | None = None) -> Store:
    """The store of the project that this file, or else the current folder, belongs to."""
    return open_project(find_project(config.parent if config else None))


def open_project(paths: Paths) -> Store:
    """With all that the published engine has stored there so far."""
    if paths.published.exists() or paths.mirror.exists():
        # Most projects have no published store, and their commands start sooner without its reader.
        from workbench.sources.published.mirroring import catch_up

        catch_up(paths)
    return Store(paths)


def drop_damaged_mirror(error: BaseException) -> bool:
    """True if the error came from a mirror, which whoever opens the project next will rebuild."""
    if not isinstance(error, DamagedStoreError) or error.path.name != MIRROR_FILE:
        return False
    discard_if_damaged(error.path)
    return True
