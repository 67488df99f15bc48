"""The measurement link. Quick checks run in line; the others go to workers, through the cache."""

from collections.abc import Sequence
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.budget import Meter
from workbench.engine.evaluators.registry import Answer, Check, Criterion, NotApplicable, Unmeasurable
from workbench.engine.faults import Faults
from workbench.engine.recorder import Recorder
from workbench.engine.reuse import Reusable, call_key
from workbench.engine.workers import Job, Work, Workers
from workbench.records.cases import Case, Measurement, Observation
from workbench.records.errors import WorkbenchError
from workbench.records.runs import Evaluator
from workbench.store.cache import read_observations
from workbench.store.store import Store


class _Slow(Struct):
    """A criterion that is measured by workers."""

    name: str
    check: Check
    work: Work
    reusable: Reusable
    under_way: dict[bytes, Job] = {}


class Judgments:
    """Fills in the `measurements` of observations."""

    def __init__(
        self,
        store: Store,
        criteria: Sequence[Criterion],
        cases: Sequence[Case],
        repeats: int,
        *,
        reuse: bool,
        workers: Workers,
        meter: Meter | None,
        faults: Faults,
    ) -> None:
        self.hits = self.misses = 0
        self.fatal: str | None = None
        """Why an evaluator cannot go on."""
        self.workers = workers
        self._store, self._criteria, self._cases, self._repeats, self._faults = store, criteria, cases, repeats, faults
        self._slow = {
            record.criterion: _Slow(
                record.criterion,
                check,
                Work(
                    check.measure,
                    check.timeout_s,
                    check.footprint,
                    meter if check.judge else None,
                    "judge" if check.model else None,
                ),
                Reusable(store, record.digest, check.footprint, read=reuse and bool(check.cache_on)),
            )
            for record, check in ((each.record, each.check) for each in criteria)
            if check.timeout_s
        }

    @property
    def reusables(self) -> list[Reusable]:
        return [slow.reusable for slow in self._slow.values()]

    def is_complete(self, observation: Observation) -> bool:
        return len(observation.measurements) == len(self._criteria) or observation.status != "OK"

    def start(self, observations: Sequence[Observation]) -> None:
        answers = [Answer(self._cases[each.position], each.output, each.artifacts) for each in observations]
        for criterion in self._criteria:
            name, excludes = criterion.record.criterion, criterion.check.excludes
            due = []
            for observation, answer in zip(observations, answers, strict=True):
                if excludes and (reason := excludes(answer.case)):
                    observation.measurements[name] = Measurement(status="NOT_APPLICABLE", rationale=reason)
                elif observation.status == "OK":
                    due.append((observation, answer))
            if name in self._slow:
                self._submit(self._slow[name], due)
            else:
                self._measure_now(name, criterion.check, due)

    def collect(self) -> list[Observation]:
        """The observations that have gained a measurement."""
        changed = []
        by_work = {id(slow.work): slow for slow in self._slow.values()}
        for job in self.workers.collect():
            slow = by_work[id(job.work)]
            slow.under_way.pop(job.key, None)
            if job.latency_ms is None:
                continue
            measurement = job.value if job.error is None else self._failure(job.error)
            if (cost := job.recorder.total()[0]) is not None and measurement.cost_usd is None:
                measurement = replace(measurement, cost_usd=cost)
            first, *others = job.waiting
            self._give(slow, first, measurement)
            if slow.check.cache_on and measurement.status != "ERROR":
                slow.reusable.add(job.key, first.position * self._repeats + first.repeat)
                measurement = replace(measurement, cached=True)
            for observation in others:
                self._give(slow, observation, measurement)
            changed += job.waiting
        return changed

    def evaluators(self) -> tuple[Evaluator, ...]:
        """Their records, whose digests cover what the user's code is so far known to use."""
        digests = {name: slow.reusable.digest() for name, slow in self._slow.items()}
        records = (each.record for each in self._criteria)
        return tuple(replace(each, digest=digests.get(each.criterion, each.digest)) for each in records)

    def _measure_now(self, name: str, check: Check, due: list[tuple[Observation, Answer]]) -> None:
        for observation, answer in due:
            try:
                observation.measurements[name] = cast(Measurement, check.measure(answer))
            except Exception as error:
                observation.measurements[name] = self._failure(error)

    def _submit(self, slow: _Slow, due: list[tuple[Observation, Answer]]) -> None:
        cache_on, known = slow.check.cache_on, slow.reusable.known
        keys = [call_key(cache_on(answer)) if cache_on else b"" for _, answer in due]
        stored = read_observations(self._store, [known[key] for key in keys if key in known])
        jobs = []
        for (observation, answer), key in zip(due, keys, strict=True):
            earlier = stored.get(known.get(key, -1))
            if earlier and slow.name in earlier.measurements:
                self._give(slow, observation, replace(earlier.measurements[slow.name], cached=True))
            elif key in slow.under_way:
                slow.under_way[key].waiting.append(observation)
            else:
                jobs.append(Job(slow.work, answer, Recorder(observation.repeat), key, [observation]))
                if cache_on:
                    slow.under_way[key] = jobs[-1]
        self.workers.submit(jobs)

    def _give(self, slow: _Slow, observation: Observation, measurement: Measurement) -> None:
        observation.measurements[slow.name] = measurement
        if slow.check.cache_on:
            self.hits += measurement.cached
            self.misses += not measurement.cached

    def _failure(self, error: BaseException) -> Measurement:
        fault = self._faults.of(error)
        if isinstance(error, WorkbenchError):
            self.fatal = self.fatal or fault.message
        if isinstance(error, NotApplicable):
            return Measurement(status="NOT_APPLICABLE", rationale=fault.message)
        ours = isinstance(error, Unmeasurable | WorkbenchError)
        rationale = fault.message if ours else f"{fault.type}: {fault.message}"
        return Measurement(status="ERROR", rationale=rationale, detail=fault.detail)
