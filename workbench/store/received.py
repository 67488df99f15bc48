"""What only a pushed run needs stored."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from workbench.records.cases import Observation
from workbench.records.runs import Run
from workbench.records.values import slots_of
from workbench.store.arrays import write_series
from workbench.store.store import Store


def add_series(store: Store, run: Run, observations: Sequence[Observation], series: Mapping[str, NDArray[Any]]) -> None:
    """Series of stored observations that came without the artifacts from which they were read."""
    if series:
        with store.writer.transaction():
            write_series(store.writer.db, store.home(run.run_id).run_key, slots_of(observations, run.repeats), series)
