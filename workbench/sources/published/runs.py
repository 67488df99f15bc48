"""Their runs and suites as ours."""

from collections.abc import Iterator

import msgspec

from workbench.records.cases import Case, Suite
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator, Provenance, Run, System
from workbench.records.suites import suite_of
from workbench.sources.published import shapes
from workbench.sources.published.decoding import UNREADABLE, convert, loads
from workbench.sources.published.metrics import metric_of, spec_of
from workbench.sources.published.source import Source


def run_of(source: Source, run: shapes.Run, suite: Suite) -> Run:
    stored = source.get("system_versions", run.system_version_id, shapes.System) or shapes.System("(unreadable)")
    system = System(stored.name, stored.version, stored.config, run.system_version_id)
    specs = tuple(map(spec_of, run.metric_specs))
    extras = {"predictive": run.predictive, "early_stopping": run.early_stopping}
    return Run(
        run_id=run.id,
        origin="published",
        created_at=run.created_at,
        system=system,
        suite=suite,
        evaluators=tuple(_evaluators(source, run, specs)),
        specs=specs,
        status=run.status,
        completeness="COMPLETE" if run.completeness == "COMPLETE" else "PARTIAL",
        repeats=source.repeats(run.id) or 1,
        slices=run.slice_names,
        min_slice_support=run.min_slice_support,
        metrics=tuple(metric_of(each, specs) for each in run.metrics),
        parent_run_id=run.parent_run_id,
        finished_at=None if run.status == "RUNNING" else source.last_event(run.id),
        cache=run.cache_counts,
        provenance=_provenance(system),
        extras={name: value for name, value in extras.items() if value is not None},
    )


def is_imported(system: System) -> bool:
    """Scores from a file: such a run has no outputs, and its latency is that of reading the file."""
    return "imported_from" in system.config


def read_suite(source: Source, digest: str) -> tuple[Suite, list[Case]] | None:
    """With our digests, not theirs, which differ from one user's key to another's."""
    try:
        stored = _decode_suite(source, digest)
        return suite_of(stored.id, stored.scenarios, time_ordered=stored.structure.time_ordered), stored.scenarios
    except UNREADABLE as error:
        source.note("suites", digest, error)
        return None


def _decode_suite(source: Source, digest: str) -> shapes.Suite:
    payload = source.payload("suites", digest)
    if payload is None:
        raise ValueError("a run refers to it, but it is not in the store")
    try:
        return msgspec.json.decode(payload, type=shapes.Suite)
    except UNREADABLE:
        document = dict(loads(payload))
    suite = convert(document | {"scenarios": []}, shapes.Suite)
    for number, scenario in enumerate(document.get("scenarios", ()), 1):
        try:
            suite.scenarios.append(convert(scenario, Case))
        except UNREADABLE as error:
            source.note("suites", f"{digest}, case {number}", error)
            # It keeps its place, so that no denominator shrinks.
            suite.scenarios.append(Case(f"(unreadable case {number})"))
    return suite


def _evaluators(source: Source, run: shapes.Run, specs: tuple[MetricSpec, ...]) -> Iterator[Evaluator]:
    errors_fail = {spec.criterion for spec in run.metric_specs if spec.on_execution_error == "fail"}
    unread = {criterion: spec for spec in reversed(specs) for criterion in spec.criteria}
    versions = {each: source.get("evaluator_versions", each, shapes.Evaluator) for each in run.evaluator_version_ids}
    for digest, stored in versions.items():
        if stored:
            unread.pop(stored.criterion, None)
            yield Evaluator(
                criterion=stored.criterion,
                type="reported" if stored.config.get("type") == "imported_score" else stored.kind.lower(),
                digest=digest,
                value_type="binary" if stored.value_type == "binary" else "score",
                score_range=stored.score_range,
                judge=stored.kind != "DETERMINISTIC",
                errors_fail=stored.criterion in errors_fail,
                model=stored.model,
                config=stored.config,
            )
    # The verdicts of an evaluator that cannot be read are still shown, and trusted no more than a judge's.
    for criterion, spec in unread.items() if None in versions.values() else ():
        scored = spec.unit == "score"
        yield Evaluator(
            criterion, "unknown", "", "score" if scored else "binary", spec.range, True, criterion in errors_fail
        )


def _provenance(system: System) -> Provenance:
    if not is_imported(system):
        return Provenance()
    file, tool = (system.config.get(name) for name in ("file", "imported_from"))
    return Provenance(
        source_file=file if isinstance(file, str) else None,
        source_tool=tool if isinstance(tool, str) and tool != "unknown" else None,
    )
