"""A short memory of what was worked out from a run's cases, which never change once stored."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any

from workbench.records.runs import Run

LARGE_CASES = 150_000
"""Past this, what reads every case is worked out ahead of time where it can be, and stored."""

_KEPT = 32
_memory: OrderedDict[Hashable, Any] = OrderedDict()
_lock = Lock()


def is_large(run: Run) -> bool:
    return run.suite.size > LARGE_CASES


def remembered[T](run: Run, question: Hashable, work_out: Callable[[], T]) -> T:
    """The answer must depend on the run's cases and observations alone, not on its gates or labels."""
    if run.status == "RUNNING":
        return work_out()
    key = (run.run_id, run.suite.layout, run.stored_cases, question)
    with _lock:
        if key in _memory:
            _memory.move_to_end(key)
            known: T = _memory[key]
            return known
    answer = work_out()
    with _lock:
        _memory[key] = answer
        while len(_memory) > _KEPT:
            _memory.popitem(last=False)
    return answer
