"""Working out a large run's slow pages as it is stored, so that nobody waits for them later."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from workbench.actions.memo import is_large
from workbench.records.runs import Run
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.search import index_for_search, is_indexed
from workbench.store.store import Store

_INDEXED_FROM = 40_000
"""Executions. Fewer are scanned within a few hundredths of a second."""
_DIAGNOSED_CRITERIA = 5
"""Beside the one that the page opens on. Each takes a second for a million cases."""


def needs_preparing(store: Store, run: Run) -> bool:
    worth_it = is_large(run) or run.suite.size * run.repeats >= _INDEXED_FROM
    return worth_it and run.completeness == "COMPLETE" and not run.parent_run_id and not is_indexed(store, run)


def prepare_pages(store: Store, run: Run) -> None:
    """Call it outside a transaction, once the user has been told the result."""
    # The run is stored whatever happens here, even a lack of memory, and a page that meets the same problem says so.
    with suppress(Exception):
        if needs_preparing(store, run):
            index_for_search(store, run)
            if is_large(run):
                _diagnose_and_compare(store, run)


def start_preparing(paths: Paths, *runs: Run) -> subprocess.Popen[bytes]:
    """For the server: in a process of its own, which holds up no request and gives all its memory back."""
    command = [sys.executable, "-P", "-m", __name__, str(paths.root), *(run.run_id for run in runs)]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def _diagnose_and_compare(store: Store, run: Run) -> None:
    # Imported here, so that small runs do without them.
    from workbench.actions.baselines import default_baseline
    from workbench.actions.comparing import comparison_policy, pair, report_on
    from workbench.actions.diagnosing import diagnose_run

    for choice in diagnose_run(store, run).criteria[:_DIAGNOSED_CRITERIA]:
        diagnose_run(store, run, choice.criterion)
    if baseline := default_baseline(store, run):
        pairing = pair(store, run, baseline)
        report_on(store, pairing, comparison_policy(store, None, pairing))


if __name__ == "__main__":
    with Store(Paths(Path(sys.argv[1]))) as _store:
        for _run_id in sys.argv[2:]:
            prepare_pages(_store, find_run(_store, _run_id))
