"""The published engine's runs, gates and cases, as far as we read them. Other fields are skipped unparsed."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from workbench.records.cases import Case, ExecutionStatus, Fault, MeasurementStatus
from workbench.records.gates import Action
from workbench.records.jsontext import Json
from workbench.records.metrics import GLOBAL, Direction, Interval
from workbench.records.policy import Family, State
from workbench.records.runs import CacheCounts

# A time without a zone could not be ordered among the others.
type Moment = Annotated[datetime, Meta(tz=True)]


class Tally(Struct):
    reason: str
    count: int


class Metric(Struct):
    """A result or a paired difference."""

    metric: str
    scope: str = GLOBAL
    estimate: float | None = None
    interval: Interval | None = None
    confidence_level: float | None = None
    n_total: int = 0
    n_eligible: int = 0
    n_observed: int = 0
    n_missing: int = 0
    method: str = "unsupported"
    type: str = ""
    observed_failures: int | None = None
    exclusions: list[Tally] = []
    replicates: int = 1
    n_flaky: int = 0
    n_clusters: int | None = None
    approximate: bool = False
    unsupported_reasons: tuple[str, ...] = ()
    fdr_marked: bool | None = None
    fdr_p_value: float | None = None
    evidence_refs: tuple[str, ...] = ()


class Analysis(Struct):
    metric: Metric


class Spec(Struct):
    id: str
    type: str
    criterion: str | None = None
    source: str = "judgment"
    on_execution_error: str = "missing"
    range: tuple[float, float] | None = None
    quantile: float | None = None
    cost_ceiling: float | None = None
    over_replicates: str | None = None
    all_of: tuple[str, ...] = ()


class Rule(Struct):
    id: str
    metric: str
    kind: str = "interval_threshold"
    direction: Direction | None = None
    threshold: float | None = None
    max_failures: int | None = None
    margin: float | None = None
    scope: str = GLOBAL
    max_missing_fraction: float | None = None
    requires_manual_review: bool = False
    min_support: int | None = None


class Policy(Struct):
    rules: list[Rule] = []
    comparison_rules: list[Rule] = []
    confidence_level: float = 0.95
    block_on: tuple[State, ...] = ()
    warn_on: tuple[State, ...] = ()
    block_on_partial_run: bool = True
    require_validated_evaluators: bool = True
    minimum_evaluator_agreement: float | None = None
    maximum_evaluator_bias: float | None = None
    allow_approximate_methods: bool = False
    early_stopping: bool = False
    families: tuple[Family, ...] = ()


class Decision(Struct):
    rule_id: str
    metric: str
    state: State
    scope: str = GLOBAL
    reasons: tuple[str, ...] = ()
    release_action: Action | None = None
    evidence_refs: tuple[str, ...] = ()
    rule_kind: str | None = None
    direction: Direction | None = None
    threshold: float | None = None
    max_failures: int | None = None
    margin: float | None = None
    decided_lower: float | None = None
    decided_upper: float | None = None
    adjusted_level: float | None = None
    """In a family of rules, the error rate at which this one was decided."""


class Advice(Struct):
    rule_id: str
    more_cases: int | None = None


class Gate(Struct):
    gate_key: str
    run_id: str
    policy_digest: str
    release_action: Action
    exit_code: int
    decisions: list[Decision] = []
    reasons: tuple[str, ...] = ()
    advice: list[Advice] = []


class Run(Struct):
    id: str
    status: str
    created_at: Moment
    suite_digest: str
    system_version_id: str
    completeness: str = "PARTIAL"
    evaluator_version_ids: list[str] = []
    metric_specs: list[Spec] = []
    metrics: list[Metric] = []
    slice_names: tuple[str, ...] = ()
    min_slice_support: int = 30
    slice_metrics: list[Metric] = []
    gate: Gate | None = None
    cache_counts: CacheCounts = CacheCounts()
    parent_run_id: str | None = None
    predictive: Json = None
    early_stopping: Json = None


class System(Struct):
    name: str
    version: str | None = None
    config: dict[str, Json] = {}


class Evaluator(Struct):
    criterion: str
    kind: str
    value_type: str = "binary"
    score_range: tuple[float, float] | None = None
    model: str | None = None
    config: dict[str, Json] = {}


class Structure(Struct, frozen=True):
    time_ordered: bool = False


class Suite(Struct):
    id: str
    scenarios: list[Case]
    structure: Structure = Structure()


class Repeat(Struct, gc=False):
    execution_id: str
    execution_status: ExecutionStatus
    execution_from_cache: bool = False
    judgment_ids: dict[str, str] = {}
    judgments_from_cache: tuple[str, ...] = ()


class Link(Repeat, kw_only=True, gc=False):
    """A case of a run. It is its own first repeat."""

    run_id: str
    scenario_id: str
    extra: tuple[Repeat, ...] = ()


class Usage(Struct, frozen=True, gc=False):
    input_tokens: float | None = None
    output_tokens: float | None = None
    cost_usd: float | None = None


class ArtifactRef(Struct, gc=False):
    digest: str


class Execution(Struct, frozen=True, gc=False):
    output: Json = None
    error: Fault | None = None
    started_at: Moment | None = None
    latency_ms: float | None = None
    usage: Usage | None = None
    artifacts: tuple[ArtifactRef, ...] = ()


class Outcome(Struct, gc=False):
    passed: bool | None = None
    score: float | None = None
    rationale: str | None = None
    metadata: dict[str, Json] | None = None
    usage: Usage | None = None


class Judgment(Struct, gc=False):
    status: MeasurementStatus
    outcome: Outcome | None = None
    not_applicable_reason: str | None = None
    error: Fault | None = None


class Artifact(Struct, gc=False):
    kind: str
    payload: Json = None
    blob: bool = False


class Event(Struct):
    timestamp: Moment
