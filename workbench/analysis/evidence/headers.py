"""The header of a shared run. Its sentences and digests are of what leaves, so its reader can recompute them."""

from msgspec.structs import replace

from workbench.analysis.decisions import gate_of
from workbench.analysis.evidence.allow_list import KEYED, Disclosure, allowed
from workbench.analysis.sentences import explanation_text, run_answer
from workbench.analysis.specs import recomputable
from workbench.records.bundles import RunHeader
from workbench.records.cases import Case, Suite
from workbench.records.gates import Gate
from workbench.records.metrics import Metric
from workbench.records.runs import Run
from workbench.records.selection import Selection, sealed
from workbench.records.suites import suite_of


def shared_header(run: Run, gate: Gate | None, disclosure: Disclosure) -> RunHeader:
    if run.origin == "published":
        run = replace(run, metrics=tuple(_without_exclusions(each, run) for each in run.metrics))
    if gate and gate.origin == "published":
        gate = replace(gate, decisions=tuple(replace(each, notes=()) for each in gate.decisions))
    run, gate = allowed((run, gate), disclosure)
    return worded(run, gate and with_digests(gate, run))


def shared_selection(selection: Selection, disclosure: Disclosure) -> Selection:
    return sealed(allowed(selection, disclosure))


def worded(run: Run, gate: Gate | None) -> RunHeader:
    decisions = gate.decisions if gate else ()
    reasons = {each.rule_id: explanation_text(each) for each in decisions}
    return RunHeader(run_answer(run, gate), reasons, gate, run)


def with_digests(gate: Gate, run: Run) -> Gate:
    """The published engine's digests are not ours to compute."""
    if gate.origin == "published" or not gate.policy:
        return gate
    digested = gate_of([run], gate.policy, gate.decisions)
    return replace(gate, id=digested.id, policy_digest=digested.policy_digest)


def shared_suite(suite: Suite, cases: list[Case]) -> Suite:
    """The layout is of the cases as they leave. A keyed digest stands for content that did not."""
    found = suite_of(suite.name, cases, time_ordered=suite.time_ordered)
    return replace(found, digest=suite.digest) if suite.digest.startswith(KEYED) else found


def _without_exclusions(metric: Metric, run: Run) -> Metric:
    """The published engine's notes give reasons for exclusion, which a user's evaluator may have written."""
    spec = run.spec(metric.metric)
    return metric if spec and not recomputable(spec, run) else replace(metric, notes=())
