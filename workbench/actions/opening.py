"""Opening a project for one command."""

from pathlib import Path

from workbench.store.paths import find_project
from workbench.store.store import Store


def open_store(config: Path | None = None) -> Store:
    """The store of the project that this file, or else the current folder, belongs to."""
    return Store(find_project(config.parent if config else None))
