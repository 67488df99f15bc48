"""What may leave a project. A record is built afresh from the fields named here, so any other stays behind."""

import hmac
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct

from workbench.records.bundles import SharedArtifact, SharedCase, SharedFault, SharedMeasurement, SharedObservation
from workbench.records.cases import Case, Measurement, Observation, Suite
from workbench.records.digests import is_digest
from workbench.records.fields import GROUP, ID_RANK
from workbench.records.gates import Decision, Gate, JudgeStanding, Plan
from workbench.records.metrics import GLOBAL, Interval, Metric, MetricSpec
from workbench.records.policy import Family, Policy, Rule
from workbench.records.runs import CacheCounts, Evaluator, Provenance, Run, System
from workbench.records.selection import Candidate, Lead, Note, Objective, Score, Selection, Shortfall
from workbench.records.values import RunValues

KEYED = "keyed:"
TRUNCATED = "trait:trajectory_truncated=true"


@dataclass(frozen=True)
class Disclosure:
    includes: frozenset[str] = frozenset()
    """The egress categories that are open."""
    key: bytes | None = None
    """The project's. Without one, digests and ids leave as they are."""

    def opens(self, *categories: str) -> bool:
        return self.includes.issuperset(categories)

    def keyed(self, text: str | None) -> str | None:
        """Equal for equal texts, and of no help in guessing one."""
        return KEYED + hmac.digest(self.key, text.encode(), "sha256").hex() if text and self.key else text

    def stand_ins(self, count: int) -> Callable[[str, int], str]:
        """Gives an id, with its rank among so many, the name under which it leaves."""
        prefixed, width = hmac.new(self.key or b"", b"id ", "sha256"), len(str(count))

        def stand_in(name: str, rank: int) -> str:
            keyed = prefixed.copy()
            keyed.update(name.encode())
            return f"{str(rank + 1).zfill(width)}-{keyed.hexdigest()[:8]}"

        return stand_in

    def scope(self, scope: str) -> str:
        """A slice's scope holds a value from the cases."""
        return scope if scope == GLOBAL or not self.key else f"slice/{str(self.keyed(scope))[:18]}"


_WITHHELD = object()
type _Release = Callable[[Any, Disclosure], Any]


def allowed[T](value: T, disclosure: Disclosure) -> T:
    """A header, a gate or a selection, or any part of one, with only what may leave."""
    found: Any = value
    if isinstance(value, tuple):
        found = tuple(allowed(each, disclosure) for each in value)
    elif isinstance(value, Struct):
        kind = next(each for each in type(value).__mro__ if each in _FIELDS)
        released = {name: release(getattr(value, name), disclosure) for name, release in _FIELDS[kind].items()}
        found = kind(**{name: each for name, each in released.items() if each is not _WITHHELD})
    # A default is left out of JSON only if it is the very same object, and digests depend on that.
    return value if found == value else found


def _always(names: str) -> dict[str, _Release]:
    return dict.fromkeys(names.split(), allowed)


def _with(category: str, otherwise: object = _WITHHELD) -> _Release:
    return lambda value, disclosure: value if disclosure.opens(category) else otherwise


def _keyed(value: str | None, disclosure: Disclosure) -> str | None:
    return disclosure.keyed(value)


def _version(value: str | None, disclosure: Disclosure) -> str | None:
    """The published engine gives imported scores a digest for a version."""
    return disclosure.keyed(value) if is_digest(value) else value


def _scope(value: str, disclosure: Disclosure) -> str:
    return disclosure.scope(value)


_METRIC = {"scope": _scope} | _always(
    "metric unit estimate interval confidence_level n_total n_eligible n_observed n_missing method n_false n_flaky "
    "n_clusters approximate unsupported_reasons notes marked p_value"
)
_FIELDS: dict[type, dict[str, _Release]] = {
    Run: {"reason": _with("error_detail"), "slices": _with("raw_inputs")}
    | _always(
        "run_id origin created_at finished_at system suite evaluators specs status completeness repeats "
        "min_slice_support metrics cache provenance stored_cases"
    ),
    System: {"digest": _keyed, "version": _version, "config": _with("system_config")} | _always("name"),
    Suite: {"name": _with("raw_inputs", "(name withheld)"), "digest": _keyed, "layout": _keyed}
    | _always("size clustered time_ordered"),
    Evaluator: {"digest": _keyed, "model": _with("system_config"), "config": _with("system_config")}
    | _always("criterion type value_type score_range judge errors_fail"),
    Provenance: {"source_digest": _keyed, "source_file": _with("system_config"), "source_tool": _with("system_config")}
    | _always("workbench_version git_commit git_clean"),
    CacheCounts: _always(
        "execution_hits execution_misses judgment_hits judgment_misses retrieval_hits retrieval_misses"
    ),
    MetricSpec: _always("id type criteria source range cap quantile"),
    Interval: _always("lower upper"),
    Metric: _METRIC,
    Decision: _METRIC
    | _always("rule_id state reasons kind direction threshold max_failures margin release_action plan remedy"),
    Plan: _always("even_odds likely toward obstacle"),
    JudgeStanding: _always("criterion holds remedy"),
    Gate: {"id": _keyed, "policy_digest": _keyed}
    | _always("run_id release_action exit_code decisions reasons policy judges created_at origin"),
    Policy: _always(
        "rules confidence_level block_on warn_on block_on_partial_run require_validated_evaluators "
        "minimum_evaluator_agreement maximum_evaluator_bias judge_floor allow_approximate_methods early_stopping "
        "families"
    ),
    Rule: {"scope": _scope}
    | _always(
        "id metric kind direction threshold max_failures margin max_missing_fraction requires_manual_review min_support"
    ),
    Family: _always("id rules"),
    Selection: _always(
        "format outcome answer selected runner_up exit_code level level_reason objective unit n_cases candidates "
        "lead notes policy"
    ),
    Candidate: _always(
        "name run_id status evaluated qualifies rank summary decisions shortfalls objective score judges"
    ),
    Objective: _always("metric direction cap range"),
    Score: _always("observed worst_case n_cases n_missing"),
    Shortfall: _always("rule_id why next_step"),
    Lead: _always("established decision basis tie typical sentences"),
    Note: _always("kind text candidate"),
}


def allowed_cases(
    values: RunValues, cases: Iterable[Case], observations: Iterator[Observation], disclosure: Disclosure
) -> Iterator[SharedCase]:
    """The observations come in the order of their cases."""
    shared: Iterable[SharedCase]
    if disclosure.opens("raw_inputs"):
        shared = (SharedCase(each.id, each.group_id, [], each.input, each.expected, each.metadata) for each in cases)
    else:
        shared = _anonymous(values, cases, disclosure)
    release, waiting = _observation_release(values, disclosure), next(observations, None)
    for position, case in enumerate(shared):
        while waiting and waiting.position == position:
            case.observations.append(release(waiting))
            waiting = next(observations, None)
        yield case


def _anonymous(values: RunValues, cases: Iterable[Case], disclosure: Disclosure) -> Iterator[SharedCase]:
    """Stand-ins sort as the names do, since runs are paired, and clusters numbered, in that order."""
    names = values.fields[GROUP].levels if GROUP in values.fields else ()
    case_id, group_id = disclosure.stand_ins(values.size), disclosure.stand_ins(len(names))
    groups = {name: group_id(name, rank) for rank, name in enumerate(names)}
    for case, rank in zip(cases, map(int, values.fields[ID_RANK].data), strict=True):
        yield SharedCase(case_id(case.id, rank), None if case.group_id is None else groups[case.group_id], [])


def _observation_release(values: RunValues, disclosure: Disclosure) -> Callable[[Observation], SharedObservation]:
    outputs, errors, artifacts = map(disclosure.opens, ("raw_outputs", "error_detail", "artifacts"))
    explains = {each.criterion: _may_explain(each, disclosure) for each in values.run.evaluators}
    repeats = values.run.repeats
    steps, calls = (_numbers(values, name) for name in ("agent_steps", "agent_tool_calls"))
    truncated = values.array(TRUNCATED).ravel().astype(np.bool_).tolist()

    def measurement(each: Measurement, explained: bool) -> SharedMeasurement:
        if errors if each.status == "ERROR" else explained:
            return SharedMeasurement(each.value, each.status, each.rationale, each.detail, each.cost_usd, each.cached)
        return SharedMeasurement(each.value, each.status, None, None, each.cost_usd, each.cached)

    def release(each: Observation) -> SharedObservation:
        slot, fault = each.position * repeats + each.repeat, each.error
        return SharedObservation(
            each.status,
            each.repeat,
            {name: measurement(one, explains[name]) for name, one in each.measurements.items() if name in explains},
            each.latency_ms,
            each.cost_usd,
            each.input_tokens,
            each.output_tokens,
            each.cached,
            steps[slot],
            calls[slot],
            truncated[slot],
            each.output if outputs else None,
            SharedFault(fault.type, fault.message, fault.detail) if errors and fault else None,
            tuple(SharedArtifact(one.kind, one.payload) for one in each.artifacts) if artifacts else (),
        )

    return release


def _may_explain(evaluator: Evaluator, disclosure: Disclosure) -> bool:
    """A built-in check's rationale quotes the expected value, the output, an artifact or its own settings."""
    if evaluator.judge or evaluator.type in ("python", "reported"):
        return disclosure.opens("judge_rationales")
    return disclosure.opens("judge_rationales", "raw_inputs", "raw_outputs", "artifacts", "system_config")


def _numbers(values: RunValues, name: str) -> list[float | None]:
    if name not in values.series:
        return [None] * (values.size * values.run.repeats)
    numbers = values.series[name]
    return np.where(np.isnan(numbers), None, numbers).tolist()  # type: ignore[call-overload,no-any-return]
