"""lm-evaluation-harness's `samples_TASK_DATE.jsonl`: a line for each document and filter."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from workbench.records.errors import UsageError
from workbench.records.jsontext import Json
from workbench.sources.results.shape import Results, columns_of, shaped

TOOL = "lm-evaluation-harness"
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+")
_MODEL_FOLDER = re.compile(r"[^\W_][\w.-]*__[^\W_][\w.-]*")
_MAX_LABEL_LENGTH = 60


class _Line(Struct):
    doc_id: int | str
    doc: Json = None
    target: Json = None
    resps: Json = None
    filtered_resps: Json = None
    filter: str = "none"
    metrics: list[str] | None = None


_NOT_METRICS = {*_Line.__struct_fields__, "arguments", "doc_hash", "prompt_hash", "target_hash"}


def recognises(first: dict[str, Json]) -> bool:
    return {"doc_id", "filtered_resps"} <= first.keys()


def read(path: Path, objects: list[dict[str, Json]], lines: Sequence[int]) -> Results:
    records = [shaped(each, _Line, f"{path}, line {line}", TOOL) for each, line in zip(objects, lines, strict=True)]
    firsts: dict[str, int] = {}
    for index, record in enumerate(records):
        firsts.setdefault(str(record.doc_id), index)
    documents = [records[index] for index in firsts.values()]
    first_lines = [lines[index] for index in firsts.values()]
    named = _FILE_NAME.fullmatch(path.stem)
    results = Results(
        path,
        TOOL,
        _model(path) or path.stem,
        list(firsts),
        lambda row: f"{path}, line {first_lines[row]}",
        inputs=[each.doc for each in documents],
        expected=[each.target for each in documents],
        metadata=_labels(documents),
        outputs=[_unwrapped(each.resps) for each in documents],
        suite=named[1] if named else None,
    )
    rows = {doc_id: row for row, doc_id in enumerate(firsts)}
    seen: set[tuple[int, str]] = set()
    unread: set[str] = set()
    for record, found, line in zip(records, objects, lines, strict=True):
        row = rows[str(record.doc_id)]
        if (row, record.filter) in seen:
            raise UsageError(
                f"{path}, line {line}: document {record.doc_id} appears twice under one filter. "
                "Keep the lines of one task and one run."
            )
        seen.add((row, record.filter))
        unread |= _add_metrics(results, row, record, found)
    if unread:
        results.notes.append(f"Left out {', '.join(sorted(unread))}: computed over the whole corpus, not case by case.")
    return results


def _model(path: Path) -> str | None:
    """The harness writes to a folder named after the model, with `__` for each slash."""
    folder = path.resolve().parent.name
    return folder.replace("__", "/") if _MODEL_FOLDER.fullmatch(folder) else None


def _add_metrics(results: Results, row: int, record: _Line, found: dict[str, Json]) -> set[str]:
    """Returns the metrics that hold material for an aggregate, as BLEU's pairs of texts do, and not a score."""
    unread = set()
    for metric in record.metrics or [key for key in found if key not in _NOT_METRICS]:
        value = found.get(metric)
        # Under perplexity the harness logs a log-likelihood.
        if metric == "perplexity" or not isinstance(value, int | float | None):
            unread.add(metric)
        elif value is not None and abs(value) < 1e300:
            score = results.score(metric if record.filter == "none" else f"{metric}.{record.filter}")
            score.values[row] = float(value)
            if isinstance(answer := _unwrapped(record.filtered_resps), str) and record.filter != "none":
                score.rationales[row] = f"Extracted: {answer}"
    return unread


def _labels(documents: list[_Line]) -> dict[str, list[Json]]:
    """The documents' short texts, such as a subject or a level."""
    columns = columns_of([each.doc if isinstance(each.doc, dict) else {} for each in documents])
    return {
        key: cells
        for key, cells in columns.items()
        if all(isinstance(cell, str) and len(cell) <= _MAX_LABEL_LENGTH for cell in cells)
    }


def _unwrapped(responses: Json) -> Json:
    while isinstance(responses, list) and len(responses) == 1:
        (responses,) = responses
    return responses
