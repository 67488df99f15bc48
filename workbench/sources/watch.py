"""Noticing that the published engine may have written. Events make it quick; a check each second makes it sure."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from workbench.store.paths import Paths

TICK_SECONDS = 1.0
# After an event: a running engine commits hundreds of times a second, and a folder takes a moment to delete.
_PAUSE_SECONDS = 0.2
# File times can be this coarse, and a commit shows in them a moment before it can be read.
_SETTLE_SECONDS = 3.0
# Reading a store opens and closes it, so those events would wake us for ever.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
]


class Watch(events.FileSystemEventHandler):
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._names = {paths.published.name, f"{paths.published.name}-wal"}
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._settled_at = 0.0

    def changes(self) -> Iterator[None]:
        """Yields at once, and then whenever the store or the mirror may have changed, until stopped."""
        seen = self._signature()
        self.look_again()
        yield
        observer = Observer()
        observer.start()
        watched = None
        try:
            while not self._stopped.is_set():
                # A folder that was deleted and made again sends nothing to the old watch.
                if watched != (watched := self._store_identity()):
                    observer.unschedule_all()
                    # The folder may be absent, or the system out of watches: the tick covers both.
                    with suppress(OSError):
                        observer.schedule(self, str(self._paths.folder), event_filter=_WRITES)
                self._woken.wait(TICK_SECONDS - _PAUSE_SECONDS)
                self._stopped.wait(_PAUSE_SECONDS)
                self._woken.clear()
                if seen != (seen := self._signature()):
                    self.look_again()
                if time.monotonic() < self._settled_at and not self._stopped.is_set():
                    yield
        finally:
            observer.stop()

    def look_again(self) -> None:
        """Keep yielding for a while, even if no file changes."""
        self._settled_at = time.monotonic() + _SETTLE_SECONDS

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if any(Path(os.fsdecode(path)).name in self._names for path in (event.src_path, event.dest_path)):
            self._woken.set()

    def _store_identity(self) -> tuple[int, ...]:
        return _stat(self._paths.folder)[:1] + _stat(self._paths.published)[:1]

    def _signature(self) -> list[tuple[int, ...]]:
        files = [self._paths.folder / name for name in self._names]
        with suppress(OSError):
            files += [self._paths.mirror, *(self._paths.folder / "live").glob("*.jsonl")]
        # Copying a file over the store can keep its time of modification, but not its time of change.
        return [*map(_stat, files), _stat(self._paths.published, "st_ctime_ns")]


def _stat(path: Path, moment: str = "st_mtime_ns") -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, getattr(found, moment)
