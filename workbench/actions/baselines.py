"""Which run a candidate is compared with when none is named."""

from workbench.records.runs import Run
from workbench.store.attached import read_meta
from workbench.store.runs import list_runs
from workbench.store.store import Store


def remembered_baseline(store: Store, run: Run) -> str | None:
    """The id of the run chosen as the baseline of this run's suite."""
    run_id: str | None = read_meta(store.evidence, _key(run))
    return run_id


def remember_baseline(store: Store, run: Run) -> None:
    store.writer.set_meta(_key(run), run.run_id)


def forget_baseline(store: Store, run: Run) -> None:
    store.writer.set_meta(_key(run), None)


def default_baseline(store: Store, candidate: Run) -> Run | None:
    """The suite's remembered baseline, or else its last complete run before the candidate."""
    others = [
        run for run in list_runs(store) if run.suite.digest == candidate.suite.digest and run.run_id != candidate.run_id
    ]
    remembered = remembered_baseline(store, candidate)
    chosen = [run for run in others if run.run_id == remembered]
    earlier = [run for run in others if run.completeness == "COMPLETE" and run.created_at <= candidate.created_at]
    return next(iter(chosen + earlier), None)


def _key(run: Run) -> str:
    return f"baseline:{run.suite.digest}"
