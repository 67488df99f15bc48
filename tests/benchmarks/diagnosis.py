"""Diagnosis by simulation and by the clock, beside SliceLine.

    python -m tests.benchmarks.diagnosis [--peer PYTHON] [--runs N] [--million]

PYTHON is the interpreter of an environment of its own with `sliceline` installed. All data is synthetic and
freshly drawn, and times are CPU time.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import timed
from tests.support.browser import client_for
from tests.support.factors import PLANTED, clustered_null, draw, factors_of, planted_conditions, score_factors_of
from tests.support.runs import store_run
from workbench.records.cases import Case
from workbench.store.paths import Paths
from workbench.store.store import Store

# SliceLine's alpha weighs a slice's error against its size: 0.6 is its default, and 0.95 lets smaller slices win.
ALPHAS = (0.6, 0.95)
PEER = """
import json, sys, time
import numpy as np
from sliceline.slicefinder import Slicefinder
data, found = np.load(sys.argv[1]), []
for table, failed in zip(data["tables"], data["failed"]):
    start = time.process_time()
    finder = Slicefinder(alpha=float(sys.argv[2]), k=1, max_l=2, min_sup=10, verbose=False).fit(table, failed * 1.0)
    top = finder.top_slices_[0] if len(finder.top_slices_) else []
    top = [[column, int(level)] for column, level in enumerate(top) if level is not None]
    found.append({"seconds": time.process_time() - start, "top": top})
print(json.dumps(found))
"""


def sliceline(python, draws, alpha):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "draws.npz"
        np.savez(file, tables=[table for table, _ in draws], failed=[failed for _, failed in draws])
        return json.loads(subprocess.check_output([python, "-c", PEER, file, str(alpha)]))


def compare(title, draws, planted, peer):
    """Recovery where something was planted; otherwise, the share of runs with any finding."""
    what = "ranked first" if PLANTED[planted] else "found something"
    found = [(timing.result, timing.cpu) for timing in (timed(factors_of, *each) for each in draws)]
    firsts = [[each.conditions for each in factors if each.marked][:1] for factors, _ in found]
    hits = [first == [planted_conditions(planted)] if PLANTED[planted] else bool(first) for first in firsts]
    rows = [("workbench", hits, [seconds for _, seconds in found])]
    for alpha in ALPHAS if peer else ():
        theirs = sliceline(peer, draws, alpha)
        hits = [dict(each["top"]) == PLANTED[planted] if PLANTED[planted] else bool(each["top"]) for each in theirs]
        rows.append((f"SliceLine {alpha}", hits, [each["seconds"] for each in theirs]))
    for name, hits, seconds in rows:
        print(f"{title:30}{name:16}{what} in {sum(hits)} of {len(hits)}, median {np.median(seconds) * 1000:,.0f} ms")


def other_nulls(rng, runs):
    nulls = {
        "200 clusters of 10": lambda: factors_of(*clustered_null(rng, 200, 10, 0.1)),
        "30 uneven clusters": lambda: factors_of(*clustered_null(rng, 30, 20, 0.2, uneven=True)),
        "10 numeric fields": lambda: factors_of(list(rng.normal(size=(10, 2000))), rng.random(2000) < 0.1),
        "log-normal scores": lambda: score_factors_of(draw(rng, "nothing")[0], rng.lognormal(0, 2, 2000)),
    }
    for title, factors in nulls.items():
        marked = sum(any(each.marked for each in factors()) for _ in range(runs))
        print(f"nothing, {title:21}workbench       found something in {marked} of {runs}")


def stored_run(rng, size):
    """Through the store and the page: 15 categories, 5 numbers and a twelve-word input for each case."""
    table, failed = draw(rng, "a pair", size, 15)
    numbers = rng.lognormal(size=(size, 5)).round(3).tolist()
    vocabulary = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(5000)])
    words = vocabulary[rng.zipf(1.2, (size, 12)) % 5000].tolist()
    names = [f"f{column}" for column in range(20)]
    cases = [
        Case(f"c{i}", {"question": " ".join(words[i])}, "yes", dict(zip(names, [*row, *numbers[i]], strict=True)))
        for i, row in enumerate(np.char.add("v", table.astype(str)).tolist())
    ]
    with tempfile.TemporaryDirectory() as folder:
        with Store(Paths(Path(folder))) as store:
            for _ in range(2):
                store_run(store, {"correct": (~failed).tolist()}, cases=cases)
        del cases, words, numbers
        client = client_for(Path(folder))
        client.get("/runs")
        for title, run in (("first visit", "latest"), ("another run", "latest~1"), ("revisit", "latest")):
            page, _, seconds = timed(client.get, f"/runs/{run}/diagnosis")
            assert "concentrate where f1 is v0 and f2 is v0" in page.text
            print(f"{size:,} stored cases, {title}: {seconds * 1000:,.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--million", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng()
    for planted in PLANTED:
        compare(f"{planted}, 2,000 × 10", [draw(rng, planted) for _ in range(options.runs)], planted, options.peer)
    other_nulls(rng, options.runs)
    compare("a pair, 100,000 × 20", [draw(rng, "a pair", 100_000, 20) for _ in range(3)], "a pair", options.peer)
    stored_run(rng, 100_000)
    if options.million:
        compare("a pair, 1,000,000 × 20", [draw(rng, "a pair", 1_000_000, 20)], "a pair", None)


if __name__ == "__main__":
    main()
