"""A run: one system on one suite, whoever made it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from workbench.records.cases import Suite
from workbench.records.jsontext import Json
from workbench.records.metrics import Metric, MetricSpec

type Origin = Literal["engine", "published", "import"]


class System(Struct, frozen=True):
    name: str
    version: str | None = None
    config: dict[str, Json] = {}
    digest: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} {self.version or ''}".strip()


class Evaluator(Struct, frozen=True, omit_defaults=True):
    criterion: str
    type: str
    """As the project file names it, such as exact_match; `reported` for an imported score."""
    digest: str
    value_type: Literal["binary", "score"] = "binary"
    score_range: tuple[float, float] | None = None
    judge: bool = False
    """A model, or code that has not declared itself deterministic: it gates only once validated."""
    errors_fail: bool = False
    """Whether a system error counts as a failure of this criterion, not as a missing case."""
    model: str | None = None
    config: dict[str, Json] = {}


class CacheCounts(Struct, frozen=True):
    execution_hits: int = 0
    execution_misses: int = 0
    judgment_hits: int = 0
    judgment_misses: int = 0
    retrieval_hits: int = 0
    retrieval_misses: int = 0


class Provenance(Struct, frozen=True, omit_defaults=True):
    workbench_version: str | None = None
    git_commit: str | None = None
    git_clean: bool | None = None
    source_file: str | None = None
    """The name of the project file or imported file."""
    source_digest: str | None = None
    source_tool: str | None = None


class Run(Struct, frozen=True, kw_only=True):
    run_id: str
    origin: Origin
    created_at: datetime
    system: System
    suite: Suite
    evaluators: tuple[Evaluator, ...]
    specs: tuple[MetricSpec, ...]
    status: str = "RUNNING"
    """RUNNING, DECIDED, DECIDED_EARLY, CANCELLED, RUN_ERROR, or INTERRUPTED once its process is gone."""
    completeness: Literal["COMPLETE", "PARTIAL"] = "PARTIAL"
    reason: str | None = None
    """Why it did not finish."""
    repeats: int = 1
    slices: tuple[str, ...] = ()
    min_slice_support: int = 30
    metrics: tuple[Metric, ...] = ()
    parent_run_id: str | None = None
    finished_at: datetime | None = None
    cache: CacheCounts = CacheCounts()
    provenance: Provenance = Provenance()
    extras: dict[str, Json] = {}
    """What a published run adds, as it stored it: `predictive` and `early_stopping`."""

    # The store fills these in when it reads a run.
    stored_cases: int = 0
    silent_since: datetime | None = None

    def evaluator(self, criterion: str) -> Evaluator | None:
        return next((each for each in self.evaluators if each.criterion == criterion), None)

    def spec(self, metric: str) -> MetricSpec | None:
        return next((each for each in self.specs if each.id == metric), None)


def ended_if_silent(run: Run) -> Run:
    """The published engine leaves a killed run RUNNING for good. What is saved or shared calls it interrupted."""
    return replace(run, status="INTERRUPTED") if run.status == "RUNNING" and run.silent_since else run
