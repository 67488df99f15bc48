"""Exporting, verifying and pushing one run. `python -m tests.benchmarks.sharing [CASES]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import reported
from tests.support.decided import decided_run, floor
from tests.support.sharing import outgoing, workspace_at
from workbench.actions.exporting import export
from workbench.actions.verifying import verify
from workbench.analysis.evidence.packing import packed
from workbench.store.paths import Paths
from workbench.store.store import Store


def main(size):
    draw = np.random.default_rng()
    criteria = {name: (draw.random(size) < 0.9).tolist() for name in ("correct", "polite")}
    usage = {"latency_ms": draw.gamma(4, 100, size).tolist(), "cost_usd": draw.gamma(4, 0.001, size).tolist()}
    with tempfile.TemporaryDirectory() as folder, Store(Paths(root := Path(folder))) as store:
        run = decided_run(store, criteria, floor("correct", 0.9), usage=usage)
        reported("export", lambda: export(store, run.run_id, root / "bundle"))
        assert reported("verify", lambda: verify(root / "bundle")).result == "verified"
        files = outgoing(store, run)
        print(f"size: {sum(map(len, files.values())) / 2**20:.1f} MB, {len(packed(files)) / 2**20:.1f} MB as sent")
        with workspace_at(root / "team") as workspace:
            reported("push, both ends", lambda: workspace.push(outgoing(store, run)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
