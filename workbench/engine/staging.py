"""The observation link for a staged system. Each stage is a call of its own: timed, retried and cached alone.

The cache gains an entry only for a call that was really made, so an entry's footprint covers all that it used.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.executing import Executions
from workbench.engine.recorder import Recorder
from workbench.engine.reuse import call_key
from workbench.engine.systems.stages import GENERATE, RETRIEVE, Call, Calls, Outcome, Progress, Stages, outcome_in
from workbench.engine.workers import Job
from workbench.records.cases import Case, Observation
from workbench.records.jsontext import Json
from workbench.store.cache import read_observations

_UNDER_WAY_PER_WORKER = 8
"""Kept low, since a retrieval is stored only with its answer and is lost if the run stops first."""
_LEAST_UNDER_WAY = 64


class _Answering(Struct):
    case: Case
    repeat: int
    key: bytes
    waiting: list[int]
    """The slots that it answers."""
    progress: Progress
    calls: Calls
    made: list[bytes] = []
    stored: dict[int, Observation] = {}


class StagedExecutions(Executions):
    def __init__(self, stages: Stages, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stages = stages
        self._answering: dict[bytes, _Answering] = {}

    def is_all_known(self) -> bool:
        return all(self._next_call(self._begin(slot, key), None) is None for slot, key in self._all_calls())

    def start(self, limit: int) -> list[Observation]:
        room = max(_LEAST_UNDER_WAY, _UNDER_WAY_PER_WORKER * self.workers.size)
        observations: list[Observation] = []
        for _ in range(min(limit, self.unstarted)):
            if len(self._answering) >= room:
                break
            slot, key = next(self._calls)
            self.unstarted -= 1
            if key in self._answering:
                self._answering[key].waiting.append(slot)
            else:
                self._answering[key] = answering = self._begin(slot, key)
                observations += self._advance(answering, None)
        return observations

    def collect(self) -> list[Observation]:
        observations: list[Observation] = []
        for job in self.workers.collect():
            answering, stage = job.waiting
            if job.latency_ms is None:
                del self._answering[answering.key]
                continue
            usage = job.recorder.total() if job.recorder.usages else None
            if usage and self._work.meter and stage != GENERATE:
                self._work.meter.charge(job.recorder.usages)
            answering.progress.outcomes[stage] = Outcome(job.value, job.latency_ms, usage, job.recorder.recorded)
            self.retrieval_misses += stage == RETRIEVE
            if job.error is None:
                answering.made.append(job.key)
                observations += self._advance(answering, job.value)
            else:
                observations += self._finish(answering, job.error)
        return observations

    def _begin(self, slot: int, key: bytes) -> _Answering:
        position, repeat = divmod(slot, self._repeats)
        case, progress = self._cases[position], Progress()
        return _Answering(case, repeat, key, [slot], progress, self._stages.calls(case, progress))

    def _advance(self, answering: _Answering, value: Json) -> Sequence[Observation]:
        """Submit the next call that has to be made, or else finish."""
        had_retrieval = RETRIEVE in answering.progress.outcomes
        due = self._next_call(answering, value)
        self.retrieval_hits += not had_retrieval and RETRIEVE in answering.progress.outcomes
        if due is None:
            return self._finish(answering, None)
        call, key = due
        # Only generating counts as a call of the model.
        meter = self._work.meter if call.stage == GENERATE else None
        work = replace(self._work, call=lambda _: call.make(), keep=call.keep, meter=meter)
        self.workers.submit([Job(work, None, Recorder(answering.repeat), key, [answering, call.stage])])
        return ()

    def _next_call(self, answering: _Answering, value: Json) -> tuple[Call, bytes] | None:
        while True:
            try:
                call = answering.calls.send(value)
            except StopIteration:
                return None
            key = call_key([call.stage, call.reads], answering.repeat)
            earlier = self._earlier(answering, call.stage, key)
            if earlier is None:
                return call, key
            answering.progress.outcomes[call.stage] = outcome = outcome_in(earlier, call.stage)
            value = outcome.value

    def _earlier(self, answering: _Answering, stage: str, key: bytes) -> Observation | None:
        if replay := self._stages.replay:
            return replay.earlier(answering.case, answering.repeat) if stage == RETRIEVE else None
        row = self.reusable.known.get(key)
        if row is not None and row not in answering.stored:
            answering.stored |= read_observations(self._store, [row])
        return None if row is None else answering.stored.get(row)

    def _finish(self, answering: _Answering, error: BaseException | None) -> list[Observation]:
        """Latency and usage are those of all the stages, reused or not, so that they do not depend on the cache."""
        del self._answering[answering.key]
        outcomes, whole = answering.progress.outcomes, Recorder()
        whole.usages = [each.usage for each in outcomes.values() if each.usage]
        whole.recorded = answering.progress.artifacts()
        output = None if error else outcomes[GENERATE].value
        latency = sum(each.latency_ms for each in outcomes.values())
        first = self._observation(Job(self._work, None, whole, b"", answering.waiting, output, error, latency))
        for key in () if self._stages.replay else answering.made:
            self.reusable.add(key, answering.waiting[0])
        observations = [
            replace(first, cached=not error and not answering.made),
            *(self._again(first, slot, cached=not error) for slot in answering.waiting[1:]),
        ]
        self.hits += sum(each.cached for each in observations)
        self.misses += sum(not each.cached for each in observations)
        return observations
