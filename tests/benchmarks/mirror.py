"""Mirroring a large published store: `python -m tests.benchmarks.mirror [CASES]`."""

import json
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.published import PublishedStore
from workbench.actions.opening import open_project
from workbench.store.health import read_health
from workbench.store.runs import list_runs
from workbench.store.store import Store

_WATCHER = """
import sys
from pathlib import Path
from workbench.actions.watching import keep_current
from workbench.store.paths import Paths
with keep_current(Paths(Path(sys.argv[1]))):
    sys.stdin.read()
"""
_IDLE_SECONDS = 10


def measure(paths, size):
    """From the start of a process that does nothing but watch."""
    figures = {"cases": size, "store_mb": paths.published.stat().st_size / 1e6}
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", _WATCHER, paths.root], stdin=subprocess.PIPE) as watcher:
        while "mirrored_s" not in figures:
            time.sleep(0.05)
            with Store(paths) as store:
                if runs := list_runs(store):
                    figures.setdefault("run_listed_s", time.perf_counter() - start)
                    if runs[0].stored_cases == size and not read_health(store).mirroring:
                        figures["mirrored_s"] = time.perf_counter() - start
        time.sleep(4)
        process = psutil.Process(watcher.pid)
        before = process.cpu_times()
        figures["mirroring_cpu_s"] = before.children_user + before.children_system
        time.sleep(_IDLE_SECONDS)
        figures["idle_cpu_percent"] = (sum(process.cpu_times()[:2]) - sum(before[:2])) / _IDLE_SECONDS * 100
        figures["watcher_resident_mb"] = process.memory_info().rss / 1e6
    open_project(paths).close()
    start = time.process_time()
    open_project(paths).close()
    return figures | {"unchanged_check_cpu_ms": (time.process_time() - start) * 1000}


def main(size=100_000):
    with tempfile.TemporaryDirectory() as folder:
        with PublishedStore(Path(folder)) as published:
            published.whole_run(size, ("correct", "polite"), seed=secrets.randbits(32))
        print(json.dumps({name: round(value, 2) for name, value in measure(published.paths, size).items()}, indent=2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
