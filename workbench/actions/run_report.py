"""One run: can it ship, and on what numbers?"""

from datetime import datetime

import numpy as np
from msgspec import Struct

from workbench.actions.case_filters import outcomes_of
from workbench.actions.memo import remembered
from workbench.analysis.outcomes import count_outcomes, event_criteria
from workbench.analysis.sentences import run_answer
from workbench.analysis.specs import all_specs
from workbench.records.cases import Suite
from workbench.records.gates import Gate, Signoff
from workbench.records.jsontext import Json
from workbench.records.metrics import SOURCE_UNITS, Metric, Unit
from workbench.records.policy import Policy
from workbench.records.runs import CacheCounts, Evaluator, Run
from workbench.records.values import ABSENT, RunValues
from workbench.store.attached import read_attached
from workbench.store.gates import read_gates
from workbench.store.runs import read_slice_metrics, read_values
from workbench.store.store import Store

_APPROVALS_NEEDED = 2
_TOTALLED = ("cost_usd", "input_tokens", "output_tokens")


class UsageTotal(Struct, frozen=True):
    source: str
    unit: Unit
    total: float
    not_reused: float
    recorded: int
    executions: int


class RunReport(Struct, frozen=True, kw_only=True):
    run_id: str
    system: str
    version: str | None
    config: dict[str, Json]
    origin: str
    created_at: datetime
    status: str
    completeness: str
    reason: str | None
    silent_since: datetime | None
    answer: str
    suite: Suite
    repeats: int
    stored_cases: int
    outcomes: dict[str, int]
    evaluators: tuple[Evaluator, ...]
    metrics: tuple[Metric, ...]
    slice_metrics: list[Metric]
    usage: list[Metric]
    """Latency, tokens and cost, declared or not."""
    usage_totals: list[UsageTotal]
    verdict: Gate | None
    earlier_gates: list[Gate]
    """Newest first."""
    signoffs: list[Signoff]
    signed_off: bool
    """Whether enough people overruled the verdict for the published engine to allow the release."""
    cache: CacheCounts


def report_run(store: Store, run: Run) -> RunReport:
    values = read_values(store, run)
    gates = read_gates(store, run.run_id)[::-1]
    verdict = gates[0] if gates else None
    # Each further approval is stored as a new sign-off, which supersedes the one before.
    signoffs = {each.gate_id: each for each in sorted(read_attached(store, Signoff, run.run_id), key=_approvals)}
    standing = signoffs.get(verdict.id) if verdict else None
    return RunReport(
        run_id=run.run_id,
        system=run.system.name,
        version=run.system.version,
        config=run.system.config,
        origin=run.origin,
        created_at=run.created_at,
        status=run.status,
        completeness=run.completeness,
        reason=run.reason,
        silent_since=run.silent_since,
        answer=run_answer(run, verdict),
        suite=run.suite,
        repeats=run.repeats,
        stored_cases=run.stored_cases,
        outcomes=count_outcomes(outcomes_of(values, event_criteria(run, verdict.decisions if verdict else ()))),
        evaluators=run.evaluators,
        metrics=run.metrics,
        slice_metrics=read_slice_metrics(store, run),
        usage=remembered(run, "usage", lambda: _usage(values)),
        usage_totals=remembered(
            run, "totals", lambda: [_total(values, name) for name in _TOTALLED if name in values.series]
        ),
        verdict=verdict,
        earlier_gates=gates[1:],
        signoffs=list(signoffs.values()),
        signed_off=standing is not None and _approvals(standing) >= _APPROVALS_NEEDED,
        cache=run.cache,
    )


def _approvals(signoff: Signoff) -> int:
    return len(signoff.approvals)


def _usage(values: RunValues) -> list[Metric]:
    run = values.run
    if run.completeness == "PARTIAL" or run.stored_cases == 0:
        return []
    stored = {each.metric: each for each in run.metrics}
    specs = [spec for spec in all_specs(values) if spec.unit in ("usd", "ms", "tokens")]
    if all(spec.id in stored for spec in specs):
        return [stored[spec.id] for spec in specs]
    from workbench.analysis.metrics import estimate_metric  # Our own runs are shown without statistics.

    level = next((each.confidence_level for each in run.metrics if each.confidence_level), Policy().confidence_level)
    return [stored.get(spec.id) or estimate_metric(spec, values, level) for spec in specs]


def _total(values: RunValues, source: str) -> UsageTotal:
    numbers = values.array(source)
    recorded = ~np.isnan(numbers)
    return UsageTotal(
        source=source,
        unit=SOURCE_UNITS[source],
        total=float(numbers.sum(where=recorded)),
        not_reused=float(numbers.sum(where=recorded & (values.array("cached") == 0))),
        recorded=int(np.count_nonzero(recorded)),
        executions=int(np.count_nonzero(values.status() != ABSENT)),
    )
