"""`python -m tests.benchmarks.selection [CASES]`: ten stored candidates through the command, and their page."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import reported
from tests.support.browser import client_for
from tests.support.commands import oloproof_json
from tests.support.runs import store_run
from tests.support.selections import RELEASE_YAML, write_select_file
from workbench.records.cases import Case
from workbench.store.paths import Paths
from workbench.store.store import Store

CANDIDATES = 10


def fill(root, size):
    """From one that fails the floor, through some too near it to tell, to several that qualify."""
    random = np.random.default_rng()
    cases = [Case(f"c{index:07}", f"question {index}") for index in range(size)]
    runs = {}
    with Store(Paths(root)) as store:
        for index, rate in enumerate([0.88, 0.9, 0.901, *np.linspace(0.92, 0.97, CANDIDATES - 3)]):
            criteria = {
                "success": (random.random(size) < rate).tolist(),
                "violation": (random.random(size) < 0.004).tolist(),
            }
            usage = {"cost_usd": random.lognormal(1 + index / 20, 0.6, size).tolist()}
            runs[f"agent_{index}"] = store_run(store, criteria, name=f"agent_{index}", cases=cases, usage=usage)
    (root / "release.yaml").write_text(RELEASE_YAML)
    write_select_file(root, runs, "{metric: cost_per_task, direction: minimize, cap: 100}")


def main(size=100_000):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        fill(root, size)
        print(f"{CANDIDATES} candidates of {size:,} cases")
        for _ in range(2):
            selection = reported("oloproof select --save", oloproof_json, "select", "--save", cwd=root)
        client = client_for(root)
        for label in ("its page, at first", "its page, again"):
            assert reported(label, client.get, f"/candidates/{selection['id']}").status_code == 200
        print(selection["answer"])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
