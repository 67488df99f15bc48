"""Working out a large run's slow pages as it is stored, so that nobody waits for them later."""

from contextlib import suppress

from workbench.actions.memo import is_large
from workbench.records.errors import WorkbenchError
from workbench.records.runs import Run
from workbench.store.store import Store


def prepare_pages(store: Store, run: Run) -> None:
    """Its diagnosis, and its comparison with the baseline that Compare suggests. Call it outside a transaction."""
    if not is_large(run) or run.completeness != "COMPLETE" or run.parent_run_id:
        return
    # Imported here, so that small runs do without them.
    from workbench.actions.baselines import default_baseline
    from workbench.actions.comparing import comparison_policy, pair, report_on
    from workbench.actions.diagnosing import diagnose_run

    # The run is stored whatever happens here, and a page that meets the same problem says so.
    with suppress(WorkbenchError):
        diagnose_run(store, run)
        if baseline := default_baseline(store, run):
            pairing = pair(store, run, baseline)
            report_on(store, pairing, comparison_policy(store, None, pairing))
