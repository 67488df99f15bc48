"""What the mirror holds, in a form that tests can compare."""

import time

from workbench.store.cases import all_cases, all_observations
from workbench.store.gates import read_gates
from workbench.store.health import read_health
from workbench.store.runs import list_runs, read_values
from workbench.store.store import Store


def contents(store):
    """Everything about every run."""
    return [
        (
            run,
            read_gates(store, run.run_id),
            list(all_cases(store, run)),
            list(all_observations(store, run)),
            {name: each.tobytes() for name, each in read_values(store, run).series.items()},
        )
        for run in list_runs(store)
    ]


def problems(store):
    return sorted((each.source, each.id) for each in read_health(store).problems)


def progress(paths):
    """Each run's status and stored cases, newest first, without catching up."""
    with Store(paths) as store:
        return [(run.status, run.stored_cases) for run in list_runs(store)]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found
