"""What the published engine keeps about its runs, as far as we read it: sign-offs, diagnoses, comparisons, labels."""

from msgspec import Struct

from workbench.records.gates import Approval
from workbench.records.interventions import Suggestion
from workbench.records.jsontext import Json
from workbench.records.metrics import Interval
from workbench.sources.published.shapes import Gate, Metric, Moment, Tally


class Overruled(Struct):
    rule_id: str


class Signoff(Struct):
    run_id: str
    gate_key: str
    reason: str = ""
    overruled: list[Overruled] = []
    approvals: tuple[Approval, ...] = ()


class Selection(Struct, frozen=True):
    excluded: tuple[Tally, ...] = ()


class Intervention(Struct):
    kind: str
    params: dict[str, Json] = {}


class ChildRun(Struct):
    run_id: str


class DiagnosedCase(Struct):
    scenario_id: str
    label: str
    reason: str | None = None
    best_relevant_position: int | None = None


class Diagnosis(Struct):
    parent_run_id: str
    criterion: str
    intervention: Intervention
    counts: dict[str, int]
    selected: int
    created_at: Moment | None = None
    selection: Selection = Selection()
    control_passed: int | None = None
    recovered: int = 0
    confirmed: int = 0
    missing: int = 0
    labels_from: str | None = None
    cases: list[DiagnosedCase] = []
    recommendations: tuple[Suggestion, ...] = ()
    child_runs: list[ChildRun] = []


class Pair(Struct):
    candidate_run_id: str
    baseline_run_id: str


class Comparison(Struct):
    spec: Pair
    differences: list[Metric]
    gate: Gate | None = None
    created_at: Moment | None = None


class Label(Struct):
    suite_digest: str
    scenario_id: str
    criterion: str
    passed: bool
    labelled_by: str
    labelled_at: Moment
    note: str | None = None
    execution_id: str | None = None
    purpose: str = "review"
    measurement_sample_run_id: str | None = None


class Agreement(Struct):
    n_labelled: int = 0
    n_compared: int = 0
    rate: float | None = None
    interval: Interval = Interval()
    confidence_level: float | None = None
    kappa: float | None = None
    method: str = "unsupported"


class RegistryEntry(Struct):
    criterion: str
    status: str
    agreement: Agreement | None = None
