"""`oloproof run --json`: one event a line, on a standard output that nothing else can write to."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from workbench.actions.running import Observer, Result
from workbench.cli.output import report_error, warn
from workbench.engine.process import take_stdout
from workbench.records.cases import Case, Observation
from workbench.records.errors import WorkbenchError
from workbench.records.jsontext import storable
from workbench.records.runs import Run

_PROVISIONAL_EVERY_S = 1
_encode_lines = msgspec.json.Encoder().encode_lines


class _Executed(msgspec.Struct, tag="case_executed", gc=False):
    run_id: str
    timestamp: str
    scenario_id: str
    replicate: int
    status: str
    from_cache: bool
    latency_ms: float | None


class _Judged(msgspec.Struct, tag="case_judged", gc=False):
    run_id: str
    timestamp: str
    scenario_id: str
    replicate: int
    criterion: str
    status: str
    passed: bool | None
    score: float | None
    from_cache: bool


class EventStream(Observer):
    def __init__(self) -> None:
        self._out = take_stdout()
        self._run_id = ""
        self._done = 0
        self._observed: Counter[str] = Counter()
        self._sums: dict[str, float] = {}
        self._reported_at = 0.0
        self._cancel: Callable[[str], None] = lambda reason: None

    def note(self, text: str) -> None:
        warn(text)

    def started(self, run: Run, cases: Sequence[Case], cancel: Callable[[str], None]) -> None:
        self._run_id, self._cases, self._repeats, self._cancel = run.run_id, cases, run.repeats, cancel
        self._sums = {each.criterion: 0.0 for each in run.evaluators}
        self._emit("run_phase_changed", status="RUNNING")
        self._emit("run_started", suite_digest=run.suite.digest, cases=run.suite.size)

    def finished(self, observations: Sequence[Observation]) -> None:
        run_id, now = self._run_id, _now()
        events: list[object] = []
        for each in observations:
            head = run_id, now, self._cases[each.position].id, each.repeat
            events.append(_Executed(*head, each.status, each.cached, each.latency_ms))
            for name, measurement in each.measurements.items():
                value = measurement.value
                passed, score = (value, None) if isinstance(value, bool) else (None, value)
                events.append(_Judged(*head, name, measurement.status, passed, score, measurement.cached))
                if value is not None:
                    self._observed[name] += 1
                    self._sums[name] += value
        self._write(events)
        self._done += len(observations)
        if observations and time.monotonic() - self._reported_at > _PROVISIONAL_EVERY_S:
            self._provisional()

    def concluding(self) -> None:
        self._provisional()
        self._emit("run_phase_changed", status="ANALYZING")

    def ended(self, result: Result) -> None:
        run = result.run
        if result.gate:
            self._emit("run_decided", verdict=result.gate)
        self._emit(
            "run_finished",
            status=run.status,
            completeness=run.completeness,
            reason=run.reason,
            exit_code=result.exit_code,
            metrics=run.metrics,
            cache=run.cache,
        )

    def failed(self, error: WorkbenchError | OSError) -> int:
        exit_code = report_error(error, as_json=False)
        kind = getattr(error, "kind", WorkbenchError.kind)
        self._write([{"type": "error", "kind": kind, "message": storable(str(error)), "exit_code": exit_code}])
        return exit_code

    def _provisional(self) -> None:
        """Running averages only: an interval that is watched until it looks good is no interval."""
        self._reported_at = time.monotonic()
        metrics = [
            {"metric": name, "n_observed": count, "estimate": self._sums[name] / count}
            for name, count in self._observed.items()
        ]
        done, total = self._done // self._repeats, len(self._cases)
        self._emit("provisional_metrics", provisional=True, cases_done=done, cases_total=total, metrics=metrics)

    def _emit(self, kind: str, **fields: object) -> None:
        self._write([{"type": kind, "run_id": self._run_id, "timestamp": _now(), **fields}])

    def _write(self, events: list[object]) -> None:
        try:
            self._out.write(_encode_lines(events))
            self._out.flush()
        except BrokenPipeError, ValueError:
            self._cancel("Nothing was reading its events any more.")
            with suppress(OSError):
                self._out.close()


def _now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")
