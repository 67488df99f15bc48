"""Opening a project for a command, with a word on what could not be read of it."""

from pathlib import Path

from workbench.actions import opening
from workbench.analysis.figures import counted
from workbench.cli.output import warn
from workbench.store.health import read_health
from workbench.store.store import Store


def open_store(config: Path | None) -> Store:
    """Otherwise a run that could not be read would be absent without a word, and `latest` another run."""
    store = opening.open_store(config)
    if store.mirror is not None and (health := read_health(store)).problems:
        first, more = health.problems[0], health.problem_count - 1
        others = f" `oloproof ui` lists {counted(more, 'more problem')}." if more else ""
        place = f"{first.source} {first.id}".strip()
        warn(f"Warning, of the published engine's {place}: {first.message}{others}")
    return store
