"""A run as the published engine exports it: a folder with `run.json` and `cases.jsonl`."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from workbench.project.jsonfile import parse_json, read_objects
from workbench.project.text import read_text
from workbench.records.cases import Fault
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.bundle_repeats import Answer, Line, answers_of
from workbench.sources.results.shape import Results, columns_of, shaped

TOOL = "the published engine"
FILES = ("run.json", "cases.jsonl")
_LACKING = {
    "verdicts": "The bundle lacks verdicts of later repeats, so this run is of each case's first repeat alone.",
    "outputs": "The bundle has the verdicts of later repeats, but not their outputs or costs, which count as missing.",
}
_WHERE_REPEATS_ARE = "To read every repeat whole, import the bundle from inside the project that made it."


class _Evaluator(Struct):
    criterion: str
    digest: str
    kind: str
    status: str = ""
    value_type: Literal["binary", "score", "ranking"] = "binary"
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


def folder_of(path: Path) -> Path | None:
    """The bundle that this folder is, or that this file is part of."""
    folder = path.parent if path.name in FILES else path
    return folder if all((folder / name).is_file() for name in FILES) else None


def read(folder: Path) -> Results:
    header_file, cases_file = (folder / name for name in FILES)
    header = shaped(parse_json(read_text(header_file), header_file), _Header, header_file, TOOL)
    objects, numbers = read_objects(cases_file)
    lines = [shaped(each, Line, f"{cases_file}, line {at}", TOOL) for each, at in zip(objects, numbers, strict=True)]
    if header.suite.get("scenario_count", len(lines)) != len(lines):
        raise UsageError(f"{cases_file} does not have a line for each case that run.json counts. Export it again.")
    answers, lacking = answers_of(folder, lines)
    cases = [lines[each.line].scenario for each in answers]
    results = Results(
        folder,
        "published bundle",
        "@".join(filter(None, (header.system.name, header.system.version))),
        [case.id for case in cases],
        lambda row: f"{cases_file}, line {numbers[answers[row].line]}",
        repeats=[each.repeat for each in answers],
        inputs=[case.input for case in cases],
        expected=[case.expected for case in cases],
        groups=[case.group_id for case in cases],
        metadata=columns_of([case.metadata for case in cases]),
        outputs=[each.execution.output for each in answers],
        errors=list(map(_fault, answers)),
        usage=columns_of(list(map(_usage, answers))),
        artifacts=[each.artifacts for each in answers],
        unrun={row for row, each in enumerate(answers) if each.status is None},
        time_ordered=any(case.time_order is not None for case in cases),
        suite=as_label(header.suite.get("id", folder.name)),
    )
    for evaluator in header.evaluators:
        _add_score(results, evaluator, header.run, answers)
    results.notes.append("A bundle's decisions and extra metrics are not imported; its measurements are.")
    if lacking:
        results.read_with["lacking"] = lacking
        results.notes.append(f"{_LACKING[lacking]} {_WHERE_REPEATS_ARE}")
    return results


def _add_score(results: Results, evaluator: _Evaluator, run: _Run, answers: list[Answer]) -> None:
    if evaluator.value_type == "ranking":
        results.notes.append(f"Left out {evaluator.criterion}: computed over all the cases, not case by case.")
        return
    score = results.score(evaluator.criterion)
    score.kind, score.range, score.grader = evaluator.value_type, evaluator.score_range, evaluator.digest
    score.judge = evaluator.kind in ("LLM_JUDGE", "MODEL") or evaluator.status != "VALIDATED"
    score.errors_fail = _Spec(evaluator.criterion, "fail") in run.metric_specs
    for row, answer in enumerate(answers):
        if (found := answer.measurements.get(evaluator.criterion)) is None:
            continue
        if found.value is None:
            score.unscored[row] = found
        else:
            score.values[row] = float(found.value)
            if found.rationale:
                score.rationales[row] = found.rationale


def _fault(answer: Answer) -> Fault | None:
    if answer.status is None or answer.status == "OK":
        return None
    return answer.execution.error or Fault("Error", answer.status)


def _usage(answer: Answer) -> dict[str, float | None]:
    usage = answer.execution.usage
    return {"latency_ms": answer.execution.latency_ms} | (asdict(usage) if usage else {})
