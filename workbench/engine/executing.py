"""The observation link: each case's output, from the cache or from a call."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace

from workbench.engine.budget import Meter
from workbench.engine.faults import Faults
from workbench.engine.outputs import as_json
from workbench.engine.recorder import Recorder
from workbench.engine.retries import TransientTimeout
from workbench.engine.reuse import Reusable, call_key
from workbench.engine.systems.target import Target
from workbench.engine.workers import Job, Work, Workers
from workbench.records.cases import Case, Observation
from workbench.store.cache import read_observations
from workbench.store.store import Store


class Executions:
    """A slot is one repeat of one case: position * repeats + repeat."""

    def __init__(
        self,
        store: Store,
        target: Target,
        cases: Sequence[Case],
        repeats: int,
        *,
        reusable: Reusable,
        workers: Workers,
        meter: Meter | None,
        faults: Faults,
    ) -> None:
        self.hits = self.misses = self.retrieval_hits = self.retrieval_misses = 0
        self.unstarted = len(cases) * repeats
        self.reusable, self.workers = reusable, workers
        self._store, self._target, self._cases, self._repeats, self._faults = store, target, cases, repeats, faults
        self._calls = self._all_calls()
        self._under_way: dict[bytes, Job] = {}
        self._work = Work(
            target.call,
            target.timeout_s,
            target.footprint,
            meter if target.live else None,
            caller="system",
            keep=partial(as_json, name="output"),
        )

    def is_all_known(self) -> bool:
        return not self._target.live or all(key in self.reusable.known for _, key in self._all_calls())

    def start(self, limit: int) -> list[Observation]:
        """Begin this many more slots, and return those that the cache answers."""
        calls = list(islice(self._calls, limit))
        self.unstarted -= len(calls)
        known = self.reusable.known
        rows = [known.get(key, -1) for _, key in calls]
        stored = read_observations(self._store, [row for row in rows if row >= 0])
        reused, jobs = [], []
        for (slot, key), row in zip(calls, rows, strict=True):
            if row in stored:
                reused.append(self._again(stored[row], slot, cached=True))
            elif key in self._under_way:
                self._under_way[key].waiting.append(slot)
            else:
                position, repeat = divmod(slot, self._repeats)
                self._under_way[key] = job = Job(self._work, self._cases[position], Recorder(repeat), key, [slot])
                jobs.append(job)
        self.hits += len(reused)
        self.workers.submit(jobs)
        return reused

    def collect(self) -> list[Observation]:
        observations = []
        for job in self.workers.collect():
            del self._under_way[job.key]
            if job.latency_ms is None:
                continue
            observations.append(observation := self._observation(job))
            self.misses += 1
            answered = job.error is None
            if answered and self._target.live:
                self.reusable.add(job.key, job.waiting[0])
            for slot in job.waiting[1:]:
                observations.append(self._again(observation, slot, cached=answered))
                self.hits += answered
                self.misses += not answered
        return observations

    def _all_calls(self) -> Iterator[tuple[int, bytes]]:
        reads, repeats = self._target.reads, range(self._repeats)
        return enumerate(call_key(reads(case), repeat) for case in self._cases for repeat in repeats)

    def _observation(self, job: Job) -> Observation:
        position, repeat = divmod(job.waiting[0], self._repeats)
        timed_out = isinstance(job.error, TransientTimeout)
        # A call that was cut off may have spent more than it reported.
        cost, read, written = (None, None, None) if timed_out else job.recorder.total()
        return Observation(
            position,
            repeat,
            "OK" if job.error is None else "TIMEOUT" if timed_out else "ERROR",
            job.value,
            None if job.error is None else self._faults.of(job.error),
            job.latency_ms if self._target.live else None,
            cost,
            read,
            written,
            artifacts=tuple(job.recorder.recorded),
        )

    def _again(self, first: Observation, slot: int, *, cached: bool) -> Observation:
        position, repeat = divmod(slot, self._repeats)
        return replace(first, position=position, repeat=repeat, cached=cached, measurements={})
