"""Keeping the mirror current for as long as pages are served."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from workbench.store.database import DamagedStoreError
from workbench.store.mirror import discard_if_damaged, is_busy
from workbench.store.paths import Paths

if TYPE_CHECKING:
    from workbench.actions.mirror_keeper import MirrorKeeper

_LOOK_SECONDS = 1.0


@contextmanager
def keep_current(paths: Paths) -> Iterator[threading.Event]:
    """Returns at once. The event is set when a small store has been read, or the reading of a large one begun."""
    started, stopping = threading.Event(), threading.Event()
    keepers: list[MirrorKeeper] = []

    def keep() -> None:
        # Most projects have no published store, and so never load what reads and watches one.
        while not any(map(os.path.exists, (paths.published, paths.mirror))):
            started.set()
            if stopping.wait(_LOOK_SECONDS):
                return
        from workbench.actions.mirror_keeper import MirrorKeeper

        keepers.append(MirrorKeeper(paths, started, stopping))
        keepers[0].run()

    thread = threading.Thread(target=keep, name="mirror", daemon=True)
    thread.start()
    try:
        yield started
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.interrupt()
        thread.join(2)


def report_damage(paths: Paths, error: BaseException) -> bool:
    """True if the error came from the mirror, which is then dropped for the watch or the next command to rebuild."""
    if not isinstance(error, DamagedStoreError) or error.path != paths.mirror:
        return False
    # A page must not wait for whoever is writing. If the damage outlasts them, the next page reports it.
    if not is_busy(paths.mirror):
        discard_if_damaged(paths.mirror)
    return True
