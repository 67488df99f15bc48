"""Their executions and judgments as our observations. A run reaches them only through its links."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from msgspec.structs import replace

from workbench.records.cases import Artifact, Measurement, Observation
from workbench.records.runs import Run
from workbench.sources.published import shapes
from workbench.sources.published.decoding import UNREADABLE
from workbench.sources.published.runs import is_imported
from workbench.sources.published.source import Source

_NO_USAGE = shapes.Usage()
_NO_EXECUTION = shapes.Execution()
_UNREAD = Measurement(status="ERROR", rationale="The stored judgment could not be read.")


def observations_of(
    source: Source, run: Run, links: Sequence[shapes.Link], positions: Mapping[str, int]
) -> tuple[list[Observation], float]:
    """Also the time at which the last of them ended."""
    slots = _slots(source, run, links, positions)
    execution_ids = [each.execution_id for _, _, each in slots]
    stored = source.get_many("executions", execution_ids, shapes.Execution)
    executions = [stored.get(key, _NO_EXECUTION) for key in execution_ids]
    judgment_ids = [key for _, _, each in slots for key in each.judgment_ids.values()]
    judged = {
        key: measurement_of(each) for key, each in source.get_many("judgments", judgment_ids, shapes.Judgment).items()
    }
    artifacts = artifacts_of(source, [ref.digest for each in executions for ref in each.artifacts])
    imported = is_imported(run.system)
    observations = []
    for (position, repeat, link), execution in zip(slots, executions, strict=True):
        usage = execution.usage or _NO_USAGE
        measurements = {criterion: judged.get(key, _UNREAD) for criterion, key in link.judgment_ids.items()}
        for criterion in link.judgments_from_cache:
            if criterion in measurements:
                measurements[criterion] = replace(measurements[criterion], cached=True)
        refs = execution.artifacts
        observations.append(
            Observation(
                position,
                repeat,
                link.execution_status,
                execution.output or None if imported else execution.output,
                execution.error,
                None if imported else execution.latency_ms,
                usage.cost_usd,
                usage.input_tokens,
                usage.output_tokens,
                link.execution_from_cache,
                tuple(artifacts[ref.digest] for ref in refs if ref.digest in artifacts) if refs else (),
                measurements,
            )
        )
    return observations, _last_end(executions) or run.created_at.timestamp()


def _last_end(executions: list[shapes.Execution]) -> float | None:
    timed = (each for each in executions if each.started_at)
    last = max(timed, key=attrgetter("started_at"), default=_NO_EXECUTION)
    return last.started_at.timestamp() + (last.latency_ms or 0) / 1000 if last.started_at else None


def _slots(
    source: Source, run: Run, links: Sequence[shapes.Link], positions: Mapping[str, int]
) -> list[tuple[int, int, shapes.Repeat]]:
    slots: list[tuple[int, int, shapes.Repeat]] = []
    for link in links:
        position = positions.get(link.scenario_id)
        if position is None or len(link.extra) >= run.repeats:
            cause = "its case is not in the run's suite" if position is None else "it has more repeats than its run"
            source.note("run_cases", f"{run.run_id}:{link.scenario_id}", cause)
            continue
        slots.append((position, 0, link))
        if link.extra:
            slots += ((position, repeat, each) for repeat, each in enumerate(link.extra, 1))
    return slots


def measurement_of(judgment: shapes.Judgment) -> Measurement:
    outcome, error = judgment.outcome, judgment.error
    if judgment.status == "OK" and outcome:
        value = outcome.score if outcome.passed is None else outcome.passed
        cost = outcome.usage.cost_usd if outcome.usage else None
        return Measurement(value, "OK", outcome.rationale, outcome.metadata or None, cost)
    if judgment.status == "NOT_APPLICABLE":
        return Measurement(None, "NOT_APPLICABLE", judgment.not_applicable_reason)
    return Measurement(None, "ERROR", f"{error.type}: {error.message}" if error else None)


def artifacts_of(source: Source, keys: list[str]) -> dict[str, Artifact]:
    artifacts = {}
    stored = source.get_many("artifacts", keys, shapes.Artifact)
    for key in stored.keys() & keys:
        each = stored[key]
        try:
            artifacts[key] = Artifact(each.kind, source.blob(key) if each.blob else each.payload)
        except (OSError, *UNREADABLE) as error:
            source.note("artifacts", key, error)
    return artifacts
