"""What a run's decision rests on, and how much of it someone else can recompute."""

from msgspec import Struct

from workbench.analysis.figures import counted
from workbench.analysis.methods import METHODS, method_of
from workbench.analysis.specs import possible_specs, recomputable
from workbench.records.cases import Suite
from workbench.records.gates import Gate
from workbench.records.metrics import GLOBAL, Metric
from workbench.records.runs import CacheCounts, Evaluator, Provenance, Run, System

LIMIT = "It shows that the conclusions follow from the measurements, not that the measurements are honest."


class MethodUse(Struct, frozen=True):
    method: str
    name: str
    assumptions: tuple[str, ...]
    metrics: tuple[str, ...]
    ours: bool


class RunEvidence(Struct, frozen=True, kw_only=True):
    run_id: str
    origin: str
    answer: str
    suite: Suite
    system: System
    evaluators: tuple[Evaluator, ...]
    policy_digest: str | None
    gate_id: str | None
    methods: tuple[MethodUse, ...]
    provenance: Provenance
    cache: CacheCounts
    taken_on_trust: tuple[str, ...]

    @property
    def common_assumptions(self) -> list[str]:
        """Those that several methods, and all that have any, share."""
        lists = [each.assumptions for each in self.methods if each.assumptions]
        return [line for line in lists[0] if all(line in each for each in lists)] if len(lists) > 1 else []


def evidence_of(run: Run, gate: Gate | None) -> RunEvidence:
    metrics = [*(gate.decisions if gate else ()), *run.metrics]
    return RunEvidence(
        run_id=run.run_id,
        origin=run.origin,
        answer=_answer(run, gate, metrics),
        suite=run.suite,
        system=run.system,
        evaluators=run.evaluators,
        policy_digest=gate.policy_digest if gate else None,
        gate_id=gate.id if gate else None,
        methods=_methods(metrics),
        provenance=run.provenance,
        cache=run.cache,
        taken_on_trust=taken_on_trust(run, gate),
    )


def has_cases(metric: Metric, run: Run) -> bool:
    """Whether the measurements say anything of it."""
    specs = [each for each in possible_specs(run.specs) if each.id == metric.metric]
    return bool(specs) and metric.scope == GLOBAL and all(recomputable(each, run) for each in specs)


def taken_on_trust(run: Run, gate: Gate | None) -> tuple[str, ...]:
    """What a decision reads besides the measurements, which no recomputation can confirm."""
    opaque = dict.fromkeys(each.metric for each in run.metrics if not has_cases(each, run))
    validated = [each.criterion for each in gate.judges if not each.holds] if gate else []
    return (
        *(f"{name} does not follow from the per-case measurements, so it stands as reported." for name in opaque),
        *map(reported_standing, validated),
    )


def reported_standing(criterion: str) -> str:
    return f"That the judge of {criterion} is validated is reported by the developer: its labels are not shared."


def _answer(run: Run, gate: Gate | None, metrics: list[Metric]) -> str:
    cases = counted(run.stored_cases, "case")
    if run.status == "RUNNING" and not run.silent_since:
        return "This run is still going, so there is nothing to check yet."
    if not metrics:
        return f"This run has the measurements of {cases}, and no conclusion to check."
    if run.origin == "published" and any(each.method not in METHODS for each in metrics):
        return "The published engine computed these numbers. Only those that our methods reproduce can be checked."
    subject = "this decision" if gate else "these metrics"
    return f"Anyone can recompute {subject} from the measurements of {cases}."


def _methods(metrics: list[Metric]) -> tuple[MethodUse, ...]:
    users: dict[str, dict[str, None]] = {}
    for metric in metrics:
        users.setdefault(metric.method, {})[metric.metric] = None
    return tuple(MethodUse(code, *method_of(code), tuple(names), code in METHODS) for code, names in users.items())
