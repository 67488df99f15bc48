"""Following a published store: each time it may have changed, the mirror catches up."""

import logging
import subprocess
import sys
import threading
from contextlib import suppress

from workbench.actions.preparing import needs_preparing, start_preparing
from workbench.actions.run_report import report_run
from workbench.records.errors import StoreError, WorkbenchError
from workbench.sources.published import mirroring
from workbench.sources.published.mirroring import Lag
from workbench.sources.watch import Watch
from workbench.store.mirror import is_busy
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0


class MirrorKeeper:
    def __init__(self, paths: Paths, started: threading.Event, stopping: threading.Event) -> None:
        self._paths, self._started, self._stopping = paths, started, stopping
        self._watch = Watch(paths)
        self._child: subprocess.Popen[bytes] | None = None
        self._preparers: dict[str, subprocess.Popen[bytes]] = {}
        self._failures = 0

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                for _ in self._watch.changes():
                    self._catch_up()
                    self._failures = 0
                    self._started.set()
            except Exception as error:
                self._started.set()
                # Once may be a folder deleted under us. It is said once, however long it lasts.
                if self._failures == 1 and not self._stopping.is_set():
                    _log.warning("%s is not being followed, and will be tried again: %s", self._paths.published, error)
                self._stopping.wait(min(_RETRY_SECONDS * self._failures, _MAX_RETRY_SECONDS))
                self._failures += 1

    def interrupt(self) -> None:
        """Once `stopping` is set, make `run` return without waiting for its next look."""
        self._watch.stop()
        for child in filter(None, [self._child, *self._preparers.values()]):
            child.kill()

    def _catch_up(self) -> None:
        lag = mirroring.lag(self._paths)
        if lag is Lag.NONE:
            if self._started.is_set() and self._paths.published.exists():
                self._prepare_latest()
            return
        if is_busy(self._paths.mirror):
            self._watch.look_again()
        elif lag is Lag.LIGHT:
            mirroring.catch_up(self._paths)
        else:
            self._catch_up_in_child()

    def _prepare_latest(self) -> None:
        """Do for a published run what is done for ours as they are stored, without holding up the next change."""
        with suppress(WorkbenchError), Store(self._paths) as store:
            run = find_run(store, "latest")
            report_run(store, run)
            if run.run_id not in self._preparers and not self._paths.read_only and needs_preparing(store, run):
                self._preparers[run.run_id] = start_preparing(self._paths, run)

    def _catch_up_in_child(self) -> None:
        self._started.set()
        command = [sys.executable, "-P", "-m", "workbench.sources.published", str(self._paths.root)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as self._child:
            if self._stopping.is_set():
                self._child.kill()
            _, said = self._child.communicate()
        if self._child.returncode:
            lines = said.decode(errors="replace").splitlines()
            raise StoreError(lines[-1] if lines else f"reading it ended with code {self._child.returncode}")
