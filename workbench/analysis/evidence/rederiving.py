"""Deriving a bundle's conclusions again from its measurements. `verify` and the workspace both do it here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from workbench import __version__
from workbench.analysis.decisions import decide
from workbench.analysis.evidence import published
from workbench.analysis.evidence.allow_list import Disclosure, allowed
from workbench.analysis.evidence.differences import require_same, require_same_figures, same_figures
from workbench.analysis.evidence.files import bundle_in, check_seal, header_path, manifest_in
from workbench.analysis.evidence.headers import shared_selection, shared_suite, with_digests, worded
from workbench.analysis.evidence.provenance import has_cases, reported_standing, taken_on_trust
from workbench.analysis.evidence.restoring import Restored, restore
from workbench.analysis.figures import listed
from workbench.analysis.metrics import estimate_metric
from workbench.analysis.selection.choice import select_again
from workbench.analysis.specs import spec_named
from workbench.records.bundles import Files, Manifest, MismatchError, OtherWordingError, RunHeader
from workbench.records.errors import UsageError
from workbench.records.gates import Decision, Gate
from workbench.records.metrics import Metric
from workbench.records.policy import Policy
from workbench.records.selection import SELECTION_FILE, Selection, sealed
from workbench.records.values import RunValues

_AS_SHARED = Disclosure()


@dataclass
class Findings:
    runs: int = 0
    cases: int = 0
    metrics: int = 0
    decisions: int = 0
    """Like the metrics, only those that were recomputed."""
    not_recomputed: list[str] = field(default_factory=list)
    reported: list[str] = field(default_factory=list)
    """What the conclusions rest on besides the measurements."""
    reworded: list[str] = field(default_factory=list)
    """The sentences that differ. They are raised last, once it is known that nothing else does."""


@dataclass(frozen=True)
class Rederived:
    manifest: Manifest
    runs: list[Restored]
    selection: Selection | None
    findings: Findings

    @property
    def other_versions(self) -> list[str]:
        """Of the workbench. A selection is no older than its runs, so theirs stand in for the one that saved it."""
        of_runs = [each.header.run.provenance.workbench_version for each in self.runs if self.selection]
        return sorted({self.manifest.workbench_version, *filter(None, of_runs)} - {__version__})


def rederive(files: Files, *, selection_too: bool = True) -> Rederived:
    """Raises MismatchError at the first difference. Digests come last, as they cannot say what was changed.

    A workspace makes the selection again from the runs that it holds, so it leaves that to `rederive_selection`.
    """
    manifest = manifest_in(files)
    bundle, findings, runs = bundle_in(files, manifest), Findings(), []
    selection = bundle.selection
    for shared in bundle.runs:
        run_id = shared.header.run.run_id
        if selection and all(each.run_id != run_id for each in selection.candidates):
            raise MismatchError(f"{header_path(run_id)}: this run is no candidate in {SELECTION_FILE}.")
        with recomputing(header_path(run_id)):
            runs.append(restore(shared))
            _rederive_run(runs[-1], findings)
    if selection and selection_too:
        values = {each.header.run.run_id: each.values for each in runs}
        findings.reworded += rederive_selection(selection, values)
        for each in selection.candidates:
            _count_rules(findings, each.run_id, each.decisions, _without_cases(each.decisions, values[each.run_id]))
            findings.reported += [reported_standing(judge.criterion) for judge in each.judges if not judge.holds]
    findings.reported = list(dict.fromkeys(findings.reported))
    findings.not_recomputed = list(dict.fromkeys(findings.not_recomputed))
    found = Rederived(manifest, runs, selection, findings)
    try:
        check_seal(files, manifest, bundle)
    except MismatchError:
        require_our_wording(findings.reworded, [])
        raise
    require_our_wording(findings.reworded, found.other_versions)
    return found


def require_our_wording(reworded: Sequence[str], other_versions: list[str]) -> None:
    if reworded and other_versions:
        raise OtherWordingError(
            f"Every figure and decision follows from the measurements, but version {listed(other_versions)} had a "
            f"part in this, and version {__version__} would word it differently: {reworded[0]} Use one version on "
            "both sides, and save a selection again with it."
        )
    if reworded:
        raise MismatchError(reworded[0])


def in_our_words(header: RunHeader, values: RunValues) -> RunHeader:
    """Of a run that another version measured or decided: the same figures, in this version's sentences."""
    run, gate = header.run, header.gate
    if run.origin != "published":
        metrics = tuple(_metric_again(each, values) for each in run.metrics)
        run = replace(run, metrics=metrics) if same_figures(run.metrics, metrics) else run
    if gate and gate.policy and gate.origin != "published":
        decisions = allowed(decide(values, gate.policy, gate.judges).decisions, _AS_SHARED)
        gate = replace(gate, decisions=decisions) if same_figures(gate.decisions, decisions) else gate
    return worded(run, gate and with_digests(gate, run))


def rederive_selection(selection: Selection, runs: Mapping[str, RunValues]) -> list[str]:
    """`runs` are by run id. Returns the sentences that differ, for `require_our_wording`."""
    for each in selection.candidates:
        if each.run_id not in runs:
            raise MismatchError(f'{SELECTION_FILE}: "{each.name}" is the run {each.run_id}, which is not there.')
    with recomputing(SELECTION_FILE):
        again = shared_selection(select_again(selection, runs), _AS_SHARED)
        place = f"{SELECTION_FILE}: "
        reworded = require_same_figures(place, selection, replace(again, id=selection.id, digest=selection.digest))
        if not reworded:
            require_same(place, selection, sealed(selection))
    return reworded


@contextmanager
def recomputing(path: str) -> Iterator[None]:
    """A bundle can state what no run does, such as a quantile of 7. Failing on it is one more difference."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MismatchError:
        raise
    except (UsageError, ArithmeticError, AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise MismatchError(f"{path}: it cannot be recomputed. {error}") from error


def _rederive_run(restored: Restored, findings: Findings) -> None:
    header, values = restored.header, restored.values
    run, gate, place = header.run, header.gate, f"{header_path(header.run.run_id)}: "
    require_same(f"{place}run.stored_cases", run.stored_cases, restored.n_observations // run.repeats)
    for metric in run.metrics:
        where = f"{place}run.metrics[{metric.metric}]"
        if run.origin != "published":
            findings.reworded += require_same_figures(where, metric, _metric_again(metric, values))
        elif not published.metric_follows(where, metric, values):
            findings.not_recomputed.append(f"{run.run_id}: the metric {metric.metric} ({metric.method})")
            continue
        findings.metrics += 1
    if gate:
        _rederive_gate(place, gate, values, findings)
    # The gate's id covers its sentences, so an edited one is named in preference to that.
    digested = gate if findings.reworded else gate and with_digests(gate, run)
    findings.reworded += require_same_figures(place, header, worded(run, digested))
    require_same(f"{place}run.suite", run.suite, shared_suite(run.suite, restored.cases))
    findings.runs += 1
    findings.cases += run.suite.size
    findings.reported += taken_on_trust(run, gate)


def _metric_again(stated: Metric, values: RunValues) -> Metric:
    """The policy of the day said whether true is the bad value, and a later gate may say otherwise."""
    spec, level = spec_named(values, stated.metric), stated.confidence_level or Policy().confidence_level
    plain = allowed(estimate_metric(spec, values, level), _AS_SHARED)
    if same_figures(stated, plain):
        return plain
    as_event = allowed(estimate_metric(spec, values, level, frozenset(spec.criteria)), _AS_SHARED)
    return as_event if as_event.n_false == stated.n_false else plain


def _rederive_gate(place: str, gate: Gate, values: RunValues, findings: Findings) -> None:
    if gate.origin == "published":
        unchecked = published.unchecked_rules(f"{place}gate", gate, values)
    elif gate.policy is None:
        raise MismatchError(f"{place}gate.policy is missing.")
    else:
        again = allowed(decide(values, gate.policy, gate.judges), _AS_SHARED)
        findings.reworded += require_same_figures(f"{place}gate.decisions", gate.decisions, again.decisions)
        require_same_figures(f"{place}gate", gate, replace(again, id=gate.id, created_at=gate.created_at))
        unchecked = _without_cases(gate.decisions, values)
    _count_rules(findings, gate.run_id, gate.decisions, unchecked)
    if gate.origin == "published" and (unchecked or not published.action_follows(gate, values)):
        findings.not_recomputed.append(f"{gate.run_id}: the recommendation, {gate.release_action}")


def _without_cases(decisions: tuple[Decision, ...], values: RunValues) -> list[str]:
    """The rules on a metric that stands as it was reported."""
    return [each.rule_id for each in decisions if not has_cases(each, values.run)]


def _count_rules(findings: Findings, run_id: str, decisions: tuple[Decision, ...], unchecked: list[str]) -> None:
    findings.decisions += len(decisions) - len(unchecked)
    findings.not_recomputed += [f"{run_id}: the rule {each}" for each in unchecked]
