"""What open pages need to know of the store itself: whether it changed, and what is amiss."""

import hashlib
from contextlib import suppress

from msgspec import Struct

from workbench.store.attached import read_meta
from workbench.store.runs import MIRROR_PROGRESS, running_runs
from workbench.store.store import Store

_PROBLEMS_SHOWN = 20


class Problem(Struct, frozen=True):
    source: str
    id: str
    message: str


class Health(Struct, frozen=True):
    problems: tuple[Problem, ...]
    problem_count: int
    mirroring: tuple[int, int] | None


def read_health(store: Store) -> Health:
    problems = store.rows(f"SELECT source, id, message FROM problems LIMIT {_PROBLEMS_SHOWN}")
    progress = read_meta(store.mirror, MIRROR_PROGRESS)
    if store.mirror is None and store.paths.published.exists():
        progress = (0, 0)
    return Health(
        problems=tuple(Problem(*row) for row in problems),
        problem_count=sum(count for (count,) in store.rows("SELECT count(*) FROM problems")),
        mirroring=(progress[0], progress[1]) if progress else None,
    )


def revision(store: Store) -> str:
    """Changes whenever a page might. It holds no state, so it survives a restart of the server."""
    parts: list[object] = [
        store.rows("SELECT value FROM meta WHERE name = 'revision'"),
        [(run.status, run.silent_since) for run in running_runs(store)],
        store.paths.published.exists(),
    ]
    with suppress(OSError):
        parts.append(sorted((file, file.stat().st_mtime_ns) for file in store.paths.bundles.glob("*/selection.json")))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
