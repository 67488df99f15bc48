"""Inspect AI's logs: `.json`, and `.eval`, which is a zip of the same records."""

import math
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from workbench.project.files import open_archive
from workbench.project.jsonfile import parse_json
from workbench.records.cases import Fault, Measurement
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label, to_json
from workbench.sources.results.messages import conversation_of, plain_messages, text_of
from workbench.sources.results.shape import UNIT_RANGE, Results, Score, columns_of, shaped

TOOL = "Inspect AI"
# As Inspect's value_to_float has them: correct, partial, incorrect and no answer.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_HEADERS = ("header.json", "_journal/start.json")


class _Scorer(Struct):
    name: str
    options: dict[str, Json] | None = None


class _Dataset(Struct):
    sample_ids: list[str | int] | None = None


class _Config(Struct):
    epochs: int | None = None


class _Eval(Struct):
    task: str
    model: str
    dataset: _Dataset = field(default_factory=_Dataset)
    config: _Config = field(default_factory=_Config)
    scorers: list[_Scorer] | None = None


class _Header(Struct):
    eval: _Eval
    status: str = "started"


class _Score(Struct):
    value: Json = None
    explanation: str | None = None
    metadata: dict[str, Json] | None = None


class _Usage(Struct):
    input_tokens: float = 0
    input_tokens_cache_read: float | None = None
    input_tokens_cache_write: float | None = None
    output_tokens: float = 0
    total_cost: float | None = None


class _Sample(Struct):
    id: str | int
    epoch: int = 1
    input: Json = None
    choices: list[str] | None = None
    target: Json = None
    messages: list[dict[str, Json]] = []
    output: dict[str, Json] = {}
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Json] | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: float | None = None
    error: dict[str, Json] | None = None
    attachments: dict[str, str] = {}


def recognises(document: dict[str, Json]) -> bool:
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def read_document(path: Path, document: dict[str, Json]) -> Results:
    samples = shaped(document.get("samples") or [], list[_Sample], path, TOOL)
    return _results(path, shaped(document, _Header, path, TOOL), samples)


def read_archive(path: Path) -> Results:
    with open_archive(path) as archive:

        def member(name: str) -> Json:
            with archive.open(name) as file:
                return parse_json(file.read(archive.getinfo(name).file_size), f"{path}, {name}")

        # A retried sample is written again under its name, and the last one stands.
        names = list(dict.fromkeys(archive.namelist()))
        header = next((member(name) for name in _HEADERS if name in names), None)
        if header is None:
            raise UsageError(f"{path} has no header.json, so it is not an Inspect log. Check the file.")
        samples = [
            shaped(member(name), _Sample, f"{path}, {name}", TOOL)
            for name in names
            if name.startswith("samples/") and name.endswith(".json")
        ]
    return _results(path, shaped(header, _Header, path, TOOL), samples)


def _results(path: Path, header: _Header, samples: list[_Sample]) -> Results:
    if not samples:
        raise UsageError(f"{path} holds no samples. Run the eval again without --no-log-samples.")
    spec = header.eval
    results = Results(
        path,
        TOOL,
        spec.model,
        [str(each.id) for each in samples],
        lambda row: f"{path}, sample {samples[row].id}, epoch {samples[row].epoch}",
        repeats=[each.epoch for each in samples],
        inputs=[_input(each) for each in samples],
        expected=[_expected(each) for each in samples],
        metadata=columns_of([each.metadata or {} for each in samples]),
        outputs=[_output(each) for each in samples],
        errors=[Fault("Error", as_label(each.error.get("message"))) if each.error else None for each in samples],
        usage=columns_of([_usage(each, spec.model) for each in samples]),
        artifacts=[conversation_of(_attached(each.messages, each)) for each in samples],
        planned_ids=list(map(str, spec.dataset.sample_ids or ())),
        planned_repeats=spec.config.epochs or 1,
        suite=spec.task,
    )
    options = {each.name.rpartition("/")[2]: each.options or {} for each in spec.scorers or ()}
    for row, sample in enumerate(samples):
        for scorer, score in (sample.scores or {}).items():
            for name, value in _parts(scorer, score.value).items():
                _add(results.score(name), row, value, score)
                _describe(results.score(name), scorer, options.get(scorer, {}), score)
    if header.status != "success":
        results.notes.append(f'The log\'s status is "{header.status}". Samples that did not run count as missing.')
    return results


def _attached(messages: Json, sample: _Sample) -> list[dict[str, Json]]:
    return [each | {"content": _resolved(each["content"], sample)} for each in plain_messages(messages)]


def _resolved(text: str, sample: _Sample) -> str:
    """Inspect moves long texts to the sample's attachments."""
    return re.sub(r"attachment://(\w+)", lambda match: sample.attachments.get(match[1], match[0]), text)


def _input(sample: _Sample) -> Json:
    given = _attached(sample.input, sample) or sample.input
    # Choices are often shuffled on each run, and the case stays the same.
    return {"question": given, "choices": sorted(sample.choices)} if sample.choices else given


def _expected(sample: _Sample) -> Json:
    """Of multiple choice, the text of the right choices, which a shuffle does not change as it does their letters."""
    by_letter = {chr(ord("A") + index): choice for index, choice in enumerate(sample.choices or ())}
    if isinstance(sample.target, list):
        return sorted(by_letter.get(as_label(each), as_label(each)) for each in sample.target)
    return by_letter.get(as_label(sample.target), sample.target or None)


def _output(sample: _Sample) -> Json:
    answers = [each.get("content") for each in sample.messages if each.get("role") == "assistant"]
    return _resolved(text_of(sample.output.get("completion") or (answers[-1] if answers else None)), sample) or None


def _usage(sample: _Sample, model: str) -> dict[str, float | None]:
    """Of the evaluated model alone where the log tells it apart: a grader's tokens are not the system's."""
    used = [sample.model_usage[model]] if model in sample.model_usage else list(sample.model_usage.values())
    usage = {"latency_ms": None if sample.total_time is None else sample.total_time * 1000}
    if used:
        usage["input_tokens"] = sum(
            each.input_tokens + (each.input_tokens_cache_read or 0) + (each.input_tokens_cache_write or 0)
            for each in used
        )
        usage["output_tokens"] = sum(each.output_tokens for each in used)
        if all(each.total_cost is not None for each in used):
            usage["cost_usd"] = sum(each.total_cost or 0 for each in used)
    return usage


def _parts(scorer: str, value: Json) -> dict[str, Json]:
    return {f"{scorer}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}


def _add(criterion: Score, row: int, value: Json, score: _Score) -> None:
    """Inspect scores a value that it cannot read as 0. Here it is missing."""
    number = _number(value)
    if number is None:
        criterion.unscored[row] = Measurement(status="ERROR", rationale=score.explanation or f"Not a score: {value}")
        return
    if isinstance(value, str) and value in _GRADES:
        criterion.range = UNIT_RANGE
    criterion.values[row] = number
    if score.explanation:
        criterion.rationales[row] = score.explanation


def _number(value: Json) -> float | None:
    if isinstance(value, str) and (value in _GRADES or value.lower() in _WORDS):
        return _GRADES[value] if value in _GRADES else _WORDS[value.lower()]
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) if math.isfinite(float(value)) else None
    return None


def _describe(criterion: Score, scorer: str, options: dict[str, Json], score: _Score) -> None:
    if scorer == "f1" or options.get("partial_credit"):
        criterion.kind, criterion.range = "score", UNIT_RANGE
    if not criterion.judge and (scorer.startswith("model_graded") or "grading" in (score.metadata or {})):
        criterion.judge = True
        criterion.grader = to_json(dict(sorted(options.items()))) if options else None
