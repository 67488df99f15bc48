"""`oloproof ui` on a large published store that it has not seen: `python -m tests.benchmarks.mirror [CASES]`."""

import json
import secrets
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import psutil

from tests.benchmarks.timing import request_ms
from tests.support.browser import serving
from tests.support.published import PublishedStore

PAGES = {
    "run": "/runs/latest",
    "failures": "/runs/latest/cases?outcome=failed",
    "case": "/runs/latest/cases?case=c000017",
}
_IDLE_SECONDS = 10


def write_store(root, size):
    with PublishedStore(root) as published:
        published.whole_run(size, ("correct", "polite"), seed=secrets.randbits(32))


def measure(root):
    figures = {"store_mb": (root / ".oloproof" / "store.sqlite").stat().st_size / 1e6}
    with httpx.Client(trust_env=False) as client:
        start = time.perf_counter()
        with serving(root, "--no-token") as served:
            client.base_url = served.url
            while "mirrored_s" not in figures:
                page = client.get("/runs").text
                if "Can ship" in page:
                    figures.setdefault("run_listed_s", time.perf_counter() - start)
                    if 'id="mirroring"' not in page:
                        figures["mirrored_s"] = time.perf_counter() - start
                time.sleep(0.1)
            time.sleep(4)
            for name, path in PAGES.items():
                first, *again = (request_ms(client, path) for _ in range(4))
                figures |= {f"{name}_first_ms": first, f"{name}_again_ms": statistics.median(again)}
            searches = [request_ms(client, f"/runs/latest/cases?q=Ticket+{n}:") for n in (17, 18, 19)]
            figures["search_ms"] = statistics.median(searches)
            server = psutil.Process(served.process.pid)
            figures["resident_mb"] = server.memory_info().rss / 1e6
            before = sum(server.cpu_times()[:2])
            time.sleep(_IDLE_SECONDS)
            figures["idle_percent_of_a_core"] = (sum(server.cpu_times()[:2]) - before) / _IDLE_SECONDS * 100
    return figures


def main(size=100_000):
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_store, Path(folder), size).result()
        print(json.dumps({name: round(value, 2) for name, value in measure(Path(folder)).items()}, indent=2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
