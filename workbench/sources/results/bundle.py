"""A run as the published engine exports it: a folder with `run.json` and `cases.jsonl`."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench.project.jsonfile import parse_json, read_objects
from workbench.project.text import read_text
from workbench.records.cases import Artifact, Fault, Measurement, MeasurementStatus
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.shape import Results, Score, columns_of, shaped

TOOL = "the published engine"
FILES = ("run.json", "cases.jsonl")


class _Evaluator(Struct):
    criterion: str
    digest: str
    kind: str
    status: str = ""
    value_type: Literal["binary", "score"] = "binary"
    score_range: tuple[float, float] | None = None


class _Spec(Struct):
    criterion: str | None = None
    on_execution_error: str | None = None


class _Run(Struct):
    metric_specs: list[_Spec] = []


class _System(Struct):
    name: str
    version: str | None = None


class _Header(Struct):
    run: _Run
    suite: dict[str, Json]
    system: _System
    evaluators: list[_Evaluator]


class _Scenario(Struct):
    id: str
    input: Json = None
    expected: Json = None
    metadata: dict[str, Json] = {}
    group_id: str | None = None
    time_order: Json = None


class _Usage(Struct):
    cost_usd: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None


class _Execution(Struct):
    status: str
    output: Json = None
    error: Fault | None = None
    latency_ms: float | None = None
    usage: _Usage | None = None


class _Outcome(Struct):
    passed: bool | None = None
    score: float | None = None
    rationale: str | None = None


class _Judgment(Struct):
    status: MeasurementStatus
    outcome: _Outcome | None = None
    not_applicable_reason: str | None = None
    error: Json = None


class _Line(Struct):
    scenario: _Scenario
    link: dict[str, Json] | None = None
    execution: _Execution | None = None
    judgments: dict[str, _Judgment] = {}
    artifacts: dict[str, list[Json]] = {}


def folder_of(path: Path) -> Path | None:
    """The bundle that this folder is, or that this file is part of."""
    folder = path.parent if path.name in FILES else path
    return folder if all((folder / name).is_file() for name in FILES) else None


def read(folder: Path) -> Results:
    header_file, cases_file = (folder / name for name in FILES)
    header = shaped(parse_json(read_text(header_file), header_file), _Header, header_file, TOOL)
    objects, numbers = read_objects(cases_file)
    lines = [shaped(each, _Line, f"{cases_file}, line {at}", TOOL) for each, at in zip(objects, numbers, strict=True)]
    if any(each.link and each.link.get("extra") for each in lines):
        raise UsageError(
            f"{folder}: this run has repeats, and a bundle keeps only the first of each case. "
            "Open the project that made it with `oloproof ui`, which reads them all."
        )
    if header.suite.get("scenario_count", len(lines)) != len(lines):
        raise UsageError(f"{cases_file} does not have a line for each case that run.json counts. Export it again.")
    results = Results(
        folder,
        "published bundle",
        "@".join(filter(None, (header.system.name, header.system.version))),
        [each.scenario.id for each in lines],
        lambda row: f"{cases_file}, line {numbers[row]}",
        scores={each.criterion: _score(each, header.run, lines) for each in header.evaluators},
        inputs=[each.scenario.input for each in lines],
        expected=[each.scenario.expected for each in lines],
        groups=[each.scenario.group_id for each in lines],
        metadata=columns_of([each.scenario.metadata for each in lines]),
        outputs=[each.execution and each.execution.output for each in lines],
        errors=[_fault(each.execution) for each in lines],
        usage=columns_of([_usage(each.execution) for each in lines]),
        artifacts=[
            tuple(Artifact(kind, payload) for kind, payloads in each.artifacts.items() for payload in payloads)
            for each in lines
        ],
        unrun={row for row, each in enumerate(lines) if each.execution is None},
        time_ordered=any(each.scenario.time_order is not None for each in lines),
        suite=as_label(header.suite.get("id", folder.name)),
    )
    results.notes.append("A bundle's decisions and extra metrics are not imported; its measurements are.")
    return results


def _score(evaluator: _Evaluator, run: _Run, lines: list[_Line]) -> Score:
    score = Score(
        kind=evaluator.value_type,
        range=evaluator.score_range,
        judge=evaluator.kind in ("LLM_JUDGE", "MODEL") or evaluator.status != "VALIDATED",
        grader=evaluator.digest,
        errors_fail=any(
            (each.criterion, each.on_execution_error) == (evaluator.criterion, "fail") for each in run.metric_specs
        ),
    )
    for row, line in enumerate(lines):
        if (judgment := line.judgments.get(evaluator.criterion)) is None:
            continue
        outcome = judgment.outcome or _Outcome()
        value = outcome.score if outcome.passed is None else outcome.passed
        if judgment.status != "OK":
            reason = judgment.not_applicable_reason or as_label(judgment.error)
            score.unscored[row] = Measurement(status=judgment.status, rationale=reason)
        elif value is not None:
            score.values[row] = float(value)
            if outcome.rationale:
                score.rationales[row] = outcome.rationale
    return score


def _fault(execution: _Execution | None) -> Fault | None:
    if execution is None or execution.status == "OK":
        return None
    return execution.error or Fault("Error", execution.status)


def _usage(execution: _Execution | None) -> dict[str, float | None]:
    if execution is None:
        return {}
    usage = execution.usage or _Usage()
    return {"latency_ms": execution.latency_ms} | {name: getattr(usage, name) for name in _Usage.__struct_fields__}
