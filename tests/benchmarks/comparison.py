"""Comparing two runs, as the command and as the page: `python -m tests.benchmarks.comparison [CASES]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import reported
from tests.support.browser import client_for
from tests.support.commands import oloproof
from tests.support.runs import CRASH, store_run
from workbench.actions.gating import conclude_run, load_policy
from workbench.records.cases import Case
from workbench.store.paths import Paths
from workbench.store.store import Store

POLICY = """rules:
  - {id: good, metric: correct, min: 0.8}
  - {id: holds, metric: correct, kind: non_inferiority, margin: 0.03}
  - {id: same-tone, metric: tone, kind: equivalence, margin: 0.02}
"""


def two_runs(root, size):
    draw = np.random.default_rng()
    codes = draw.integers(0, 5, (size, 20)).tolist()
    cases = [
        Case(f"c{index}", f"question {index}", "yes", {f"f{field}": "abcde"[code] for field, code in enumerate(row)})
        for index, row in enumerate(codes)
    ]
    (root / "release.yaml").write_text(POLICY, encoding="utf-8")
    with Store(Paths(root)) as store:
        for name in ("baseline", "candidate"):
            correct = [CRASH if chance > 0.998 else chance < 0.85 for chance in draw.random(size).tolist()]
            criteria = {"correct": correct, "tone": draw.beta(8, 2, size).tolist()}
            usage = {"cost_usd": draw.lognormal(-4, 1, size).tolist(), "latency_ms": draw.gamma(2, 300, size).tolist()}
            run = store_run(store, criteria, cases=cases, usage=usage, ranges={"tone": (0, 1)}, slices=("metadata.f0",))
            reported(f"metrics, slices and gate of the {name}", conclude_run, store, run, load_policy(store, None))


def main(size=100_000):
    with tempfile.TemporaryDirectory() as folder:
        two_runs(Path(folder), size)
        client, query = client_for(Path(folder)), "?candidate=latest&baseline=latest~1"
        for label, address in (
            ("page, first (with imports and templates)", f"/compare{query}"),
            ("page, again", f"/compare{query}"),
            ("page, another list", f"/compare{query}&criterion=tone&change=fixed&page=50"),
            ("page, the two runs swapped", "/compare?candidate=latest~1&baseline=latest"),
            ("factors, loaded after the page", f"/compare/factors{query}"),
        ):
            assert reported(label, client.get, address).status_code == 200
        reported("the command, start-up included", oloproof, "compare", "latest", "latest~1", "--json", cwd=folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
