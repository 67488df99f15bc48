"""Keeping the mirror current for as long as pages are served."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workbench.actions.run_report import report_run
from workbench.records.errors import StoreError, WorkbenchError
from workbench.sources.published import mirroring
from workbench.sources.published.mirroring import Lag
from workbench.sources.watch import Watch
from workbench.store.database import DamagedStoreError
from workbench.store.mirror import discard_if_damaged, is_busy
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0


@contextmanager
def keep_current(paths: Paths) -> Iterator[threading.Event]:
    """Returns at once. The event is set when a small store has been read, or the reading of a large one begun."""
    keeper = _Keeper(paths)
    keeper.start()
    try:
        yield keeper.started
    finally:
        keeper.stop()


def report_damage(paths: Paths, error: BaseException) -> bool:
    """True if the error came from the mirror, which is then dropped for the watch or the next command to rebuild."""
    if not isinstance(error, DamagedStoreError) or error.path != paths.mirror:
        return False
    # A page must not wait for whoever is writing. If the damage outlasts them, the next page reports it.
    if not is_busy(paths.mirror):
        discard_if_damaged(paths.mirror)
    return True


class _Keeper(threading.Thread):
    def __init__(self, paths: Paths) -> None:
        super().__init__(name="mirror", daemon=True)
        self.started = threading.Event()
        self._paths = paths
        self._watch = Watch(paths)
        self._stopping = threading.Event()
        self._child: subprocess.Popen[bytes] | None = None
        self._failures = 0

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                for _ in self._watch.changes():
                    self._catch_up()
                    self._failures = 0
                    self.started.set()
            except Exception as error:
                self.started.set()
                # Once may be a folder deleted under us. It is said once, however long it lasts.
                if self._failures == 1 and not self._stopping.is_set():
                    _log.warning("%s is not being followed, and will be tried again: %s", self._paths.published, error)
                self._stopping.wait(min(_RETRY_SECONDS * self._failures, _MAX_RETRY_SECONDS))
                self._failures += 1

    def stop(self) -> None:
        self._stopping.set()
        self._watch.stop()
        if self._child:
            self._child.kill()
        self.join(2)

    def _catch_up(self) -> None:
        lag = mirroring.lag(self._paths)
        if lag is Lag.NONE:
            if self.started.is_set() and self._paths.published.exists():
                self._prepare_latest()
            return
        if is_busy(self._paths.mirror):
            self._watch.look_again()
        elif lag is Lag.LIGHT:
            mirroring.catch_up(self._paths)
        else:
            self._catch_up_in_child()

    def _prepare_latest(self) -> None:
        """A published run's latency and cost are worked out when first shown, which also loads SciPy."""
        with suppress(WorkbenchError), Store(self._paths) as store:
            report_run(store, find_run(store, "latest"))

    def _catch_up_in_child(self) -> None:
        self.started.set()
        command = [sys.executable, "-P", "-m", "workbench.sources.published", str(self._paths.root)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as self._child:
            if self._stopping.is_set():
                self._child.kill()
            _, said = self._child.communicate()
        if self._child.returncode:
            lines = said.decode(errors="replace").splitlines()
            raise StoreError(lines[-1] if lines else f"reading it ended with code {self._child.returncode}")
