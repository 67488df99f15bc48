"""promptfoo's JSON output: a run for each provider and prompt."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from workbench.records.cases import Fault
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.options import ImportOptions
from workbench.sources.results.shape import UNIT_RANGE, Results, columns_of, content_id, shaped

TOOL = "promptfoo"
_ERROR = 2
_NAME = re.compile(r"[\w .()-]{1,40}")
_ADDRESS = re.compile(r"(?:https?|wss?)://(?:[^/?#]*@)?([^/?#]*).*", re.DOTALL)
_MODEL_GRADED = {
    *("agent-rubric", "answer-relevance", "classifier", "context-faithfulness", "context-recall", "context-relevance"),
    *("conversation-relevance", "factuality", "g-eval", "llm-rubric", "model-graded-closedqa"),
    *("model-graded-factuality", "moderation", "pi", "search-rubric", "select-best", "trajectory:goal-success"),
}
# Their scores are whatever the user's code returns, or a raw statistic; the rest lie between 0 and 1.
_UNBOUNDED = {"javascript", "python", "ruby", "webhook", "pi", "similar"}


class _Assertion(Struct):
    type: str = ""
    metric: str | None = None


class _Grading(Struct, rename="camel"):
    reason: str | None = None
    assertion: _Assertion | None = None
    component_results: list[_Grading] | None = None


class _Test(Struct):
    description: str | None = None
    vars: dict[str, Json] | None = None
    metadata: dict[str, Json] | None = None


class _Tokens(Struct):
    prompt: float | None = None
    completion: float | None = None


class _Response(Struct, rename="camel"):
    output: Json = None
    cached: bool | None = None
    cost: float | None = None
    token_usage: _Tokens | None = None


class _Named(Struct):
    id: str | None = None
    label: str | None = None


class _Row(Struct, rename="camel"):
    success: bool
    provider: _Named
    prompt: _Named = field(default_factory=_Named)
    prompt_idx: int | None = None
    test_idx: int = 0
    test_case: _Test = field(default_factory=_Test)
    vars: dict[str, Json] | None = None
    response: _Response | None = None
    error: str | None = None
    failure_reason: int | None = None
    grading_result: _Grading | None = None
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    latency_ms: float | None = None

    @property
    def errored(self) -> bool:
        """`error` is filled for a failed assertion too. Older versions have no failureReason."""
        return self.failure_reason == _ERROR or (not self.success and self.grading_result is None)


def _rows_of(document: dict[str, Json]) -> Json:
    inner = document.get("results")
    return inner.get("results") if isinstance(inner, dict) else inner


def recognises(document: dict[str, Json]) -> bool:
    rows = _rows_of(document)
    first = rows[0] if isinstance(rows, list) and rows else None
    return "evalId" in document or (isinstance(first, dict) and {"success", "provider", "prompt"} <= first.keys())


def read(path: Path, rows: Json, options: ImportOptions) -> list[Results]:
    """`rows` is the whole document, or the lines of promptfoo's JSONL output."""
    checked = shaped(_rows_of(rows) if isinstance(rows, dict) else rows, list[_Row], path, TOOL)
    if not checked:
        raise UsageError(f"{path} holds no results. Check that the eval finished.")
    systems: dict[tuple[int, str, str], list[_Row]] = {}
    for row in sorted(checked, key=lambda row: row.test_idx):
        provider = row.provider.label or row.provider.id or "provider"
        systems.setdefault((row.prompt_idx or 0, provider, row.prompt.label or ""), []).append(row)
    keys = sorted(systems)
    names = system_names([key[1:] for key in keys])
    return [_results(path, name, systems[key], options) for name, key in zip(names, keys, strict=True)]


def system_names(pairs: list[tuple[str, str]]) -> list[str]:
    """Of providers and prompts. The prompt is named only where there are several.

    Names leave the project, and promptfoo labels a prompt with its text, and a server with its whole address.
    """
    pairs = [(_ADDRESS.sub(r"\1", provider), prompt) for provider, prompt in pairs]
    prompts = list(dict.fromkeys(prompt for _, prompt in pairs))
    if len(prompts) == 1:
        return [provider for provider, _ in pairs]
    labels = {each: each if _NAME.fullmatch(each) else f"prompt {index}" for index, each in enumerate(prompts, 1)}
    return [f"{provider} / {labels[prompt]}" for provider, prompt in pairs]


def results_for(
    path: Path, system: str, tests: list[tuple[str | None, dict[str, Json]]], options: ImportOptions
) -> Results:
    """The cases of these descriptions and variables, alike from JSON and from CSV, which holds only text."""
    variables = [{key: as_label(value) for key, value in each.items() if value not in (None, "")} for _, each in tests]
    contents = [
        content_id([description or None, each]) for (description, _), each in zip(tests, variables, strict=True)
    ]
    labels = [[each.get(key) for each in variables] for key in ([options.id] if options.id else ["case_id", "id"])]
    if options.id and not all(labels[0]):
        raise UsageError(f'{path}: not every test has a variable "{options.id}". Name one that they all have.')
    labels.append([description for description, _ in tests])
    usable = (each for each in labels if all(each) and (options.id or len(set(each)) == len(set(contents))))
    ids = [str(label) for label in next(usable, contents)]
    ids, repeats = _numbered(ids)
    return Results(
        path,
        TOOL,
        system,
        ids,
        lambda row: f"{path}, {system}, test {ids[row]}",
        repeats=list(repeats),
        inputs=[
            {key: value for key, value in each.items() if key not in (options.id, "case_id", "expected")} or None
            for each in variables
        ],
        expected=[each.get("expected") for each in variables],
    )


def _numbered(ids: list[str]) -> tuple[list[str], list[int]]:
    """`--repeat` lists every test again. A test listed more often than most is a further case, `ID#2`."""
    counts = Counter(Counter(ids).values())
    repeats = min(counts, key=lambda count: (-counts[count], count))
    seen: Counter[str] = Counter()
    cases, numbers = [], []
    for each in ids:
        copy, number = divmod(seen[each], repeats)
        seen[each] += 1
        cases.append(f"{each}#{copy + 1}" if copy else each)
        numbers.append(number)
    return cases, numbers


def _results(path: Path, system: str, rows: list[_Row], options: ImportOptions) -> Results:
    tests = [(row.test_case.description, row.test_case.vars or row.vars or {}) for row in rows]
    results = results_for(path, system, tests, options)
    metadata = columns_of([row.test_case.metadata or {} for row in rows])
    results.metadata = {key: cells for key, cells in metadata.items() if not key.startswith("_")}
    results.outputs = [row.response.output if row.response else None for row in rows]
    results.errors = [Fault("Error", row.error or "The provider failed.") if row.errored else None for row in rows]
    results.usage = columns_of([_usage(row) for row in rows])
    results.score("pass").kind = "binary"
    results.score("score").kind = "score"
    assertions: dict[str, set[str]] = {}
    for index, row in enumerate(rows):
        if not row.errored:
            _add_scores(results, index, row, assertions)
    for name, score in results.scores.items():
        types = assertions.get(name, set())
        score.judge = any(each in _MODEL_GRADED or each.startswith("promptfoo:redteam") for each in types)
        # Some versions add up the assertions that share a metric's name.
        if types and not types & _UNBOUNDED and all(0 <= value <= 1 for value in score.observed):
            score.range = UNIT_RANGE
    return results


def _usage(row: _Row) -> dict[str, float | None]:
    """A cached response took no time and may record no cost, which says nothing of the system."""
    response = row.response or _Response()
    tokens = response.token_usage or _Tokens()
    return {
        "latency_ms": None if response.cached else row.latency_ms,
        "cost_usd": (response.cost or None) if response.cached else response.cost,
        "input_tokens": (tokens.prompt or None) if response.cached else tokens.prompt,
        "output_tokens": (tokens.completion or None) if response.cached else tokens.completion,
    }


def _add_scores(results: Results, index: int, row: _Row, assertions: dict[str, set[str]]) -> None:
    for name, value in {**(row.named_scores or {}), "pass": float(row.success), "score": row.score}.items():
        if value is not None:
            results.score(name).values[index] = value
    if row.grading_result and row.grading_result.reason:
        results.score("pass").rationales[index] = row.grading_result.reason
    for part, metrics in _components(row.grading_result or _Grading(), ()):
        kind = (part.assertion or _Assertion()).type.removeprefix("not-").partition("similar:")
        for name in ("pass", "score", *metrics):
            assertions.setdefault(name, set()).add("similar" if kind[1] else kind[0])
        for name in metrics:
            if name in results.scores and part.reason:
                results.scores[name].rationales[index] = part.reason


def _components(grading: _Grading, metrics: tuple[str, ...]) -> Iterator[tuple[_Grading, tuple[str, ...]]]:
    """Each assertion, with the metrics that it counts toward: its own, and those of the sets around it."""
    if grading.assertion:
        metrics += (grading.assertion.metric,) if grading.assertion.metric else ()
        yield grading, metrics
    for part in grading.component_results or ():
        yield from _components(part, metrics)
