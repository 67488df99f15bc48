"""Calling code that may fail or hang, from daemon threads that can be left behind.

A case costs a queue entry here, with no task or future of its own.
"""

import threading
from collections import deque
from collections.abc import Callable
from inspect import isawaitable
from itertools import count
from math import inf
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from msgspec import Struct

from workbench.engine.awaiting import Awaiter
from workbench.engine.budget import Caller, Meter
from workbench.engine.footprint import OWNERS, Footprint
from workbench.engine.process import WORKER
from workbench.engine.recorder import RECORDER, Recorder
from workbench.engine.retries import TransientTimeout, wait_before_retry


class CallTimeout(TransientTimeout):
    def __init__(self, timeout_s: float) -> None:
        super().__init__(f"No answer within {timeout_s:g} s.", retryable=False)


class Work(Struct, frozen=True):
    """What the jobs of one system or evaluator have in common."""

    call: Callable[[Any], object]
    timeout_s: float
    footprint: Footprint | None = None
    meter: Meter | None = None
    caller: Caller | None = None
    """Who must report its usage, if the budget is to be kept."""
    keep: Callable[[object], object] = lambda value: value
    """Applied to a result before the code that made it can run again."""


class Job(Struct, eq=False):
    work: Work
    argument: Any
    recorder: Recorder
    key: bytes
    waiting: list[Any] = []
    """The caller's: all that this one call answers."""
    value: Any = None
    error: BaseException | None = None
    latency_ms: float | None = None
    """Of the last attempt. None if the budget refused the call."""


class Workers:
    def __init__(self, size: int, awaiter: Awaiter, wake: threading.Event) -> None:
        """`wake` is set whenever all that was submitted is done."""
        self.outstanding = 0
        self.size, self._awaiter, self._wake = size, awaiter, wake
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._done: deque[Job] = deque()
        self._deadlines: dict[Job, float] = {}
        """Whoever removes a job from here, its worker or the watchdog, settles it."""
        self._threads = 0
        self._closed = threading.Event()

    def submit(self, jobs: list[Job]) -> None:
        self.outstanding += len(jobs)
        for job in jobs:
            self._queue.put(job)
        self._staff()

    def collect(self) -> list[Job]:
        """The jobs that are done, or out of time. A worker that hangs is replaced."""
        now = perf_counter()
        for job, deadline in self._deadlines.copy().items():
            if deadline < now and self._deadlines.pop(job, None) is not None:
                job.error, job.latency_ms = CallTimeout(job.work.timeout_s), job.work.timeout_s * 1000
                self._done.append(job)
                self._threads -= 1
        done = [self._done.popleft() for _ in range(len(self._done))]
        self.outstanding -= len(done)
        self._staff()
        return done

    def close(self) -> None:
        """Start no more calls. Those under way are not waited for."""
        self._closed.set()
        for _ in range(self._threads):
            self._queue.put(None)

    def _staff(self) -> None:
        while self._threads < min(self.size, self.outstanding) and not self._closed.is_set():
            self._threads += 1
            threading.Thread(target=self._work, name=WORKER, daemon=True).start()

    def _work(self) -> None:
        while (job := self._queue.get()) and not self._closed.is_set():
            RECORDER.set(job.recorder)
            OWNERS.set((job.work.footprint,) if job.work.footprint else ())
            if not self._settle(job):
                return
            self._done.append(job)
            if len(self._done) >= self.outstanding:
                self._wake.set()

    def _settle(self, job: Job) -> bool:
        """False if the job is no longer this worker's to finish."""
        meter, recorder = job.work.meter, job.recorder
        for attempts in count(1):
            if meter and not meter.admit():
                job.latency_ms = None
                break
            charged = len(recorder.usages)
            ours = self._attempt(job)
            if meter:
                meter.charge(recorder.usages[charged:], job.work.caller if ours and job.error is None else None)
            if not ours:
                return False
            if job.error is None or (wait := wait_before_retry(job.error, attempts)) is None:
                break
            if self._closed.wait(wait):
                return False
            # What a failed attempt spent is still spent, but what it recorded is not the answer's.
            recorder.recorded.clear()
        return True

    def _attempt(self, job: Job) -> bool:
        work = job.work
        value = error = seconds = None
        started = perf_counter()
        self._deadlines[job] = started + work.timeout_s
        try:
            value = work.call(job.argument)
            seconds = perf_counter() - started
            if type(value) not in (str, dict) and isawaitable(value):
                if self._deadlines.pop(job, None) is None:
                    return False
                # From here the awaiter keeps the time.
                self._deadlines[job] = inf
                value, error, awaited = self._awaiter.wait(value, work.timeout_s - seconds)
                seconds += awaited
            if error is None and seconds < work.timeout_s:
                value = work.keep(value)
        except BaseException as raised:
            value, error = None, raised
        seconds = perf_counter() - started if seconds is None else seconds
        if self._deadlines.pop(job, None) is None:
            return False
        job.value, job.error = (value, error) if seconds < work.timeout_s else (None, CallTimeout(work.timeout_s))
        job.latency_ms = min(seconds, work.timeout_s) * 1000
        return True
