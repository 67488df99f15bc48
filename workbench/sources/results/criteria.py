"""One definition of each criterion for all the files that are imported together."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from workbench.analysis.specs import UNDECLARED
from workbench.records.digests import digest
from workbench.records.errors import UsageError
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator
from workbench.records.values import MAX_MAGNITUDE
from workbench.sources.results.options import ImportOptions
from workbench.sources.results.shape import Results, Score


def evaluators_of(systems: Sequence[Results], options: ImportOptions) -> list[tuple[Evaluator, ...]]:
    """For each system. A criterion that one of them lacks is there too, with every case missing."""
    names = dict.fromkeys(name for results in systems for name in results.scores)
    if not names:
        raise UsageError(
            f"{systems[0].path} has no scores: nothing in it holds true/false, pass/fail or numbers for each case. "
            "Check the export, or name a column of scores with --as COLUMN=criterion."
        )
    by_criterion = [_agreed(name, systems, options) for name in names]
    return list(zip(*by_criterion, strict=True))


def specs_of(
    evaluators: Sequence[Evaluator], repeats: int, usage_ranges: dict[str, tuple[float, float]]
) -> tuple[MetricSpec, ...]:
    specs = []
    for each in sorted(evaluators, key=lambda each: each.value_type != "binary"):
        name = each.criterion
        if each.value_type == "score":
            specs.append(MetricSpec(name, "mean", (name,), range=each.score_range))
            continue
        specs.append(MetricSpec(name, "rate", (name,)))
        if repeats > 1:
            specs.append(MetricSpec(f"{name}_pass^{repeats}", "every_replicate", (name,)))
    usage = [each for each in UNDECLARED if each.type == "mean" and each.source in usage_ranges]
    return (*specs, *(replace(each, range=usage_ranges[each.source or ""]) for each in usage))


def _agreed(name: str, systems: Sequence[Results], options: ImportOptions) -> list[Evaluator]:
    holders = [(results, results.scores[name]) for results in systems if name in results.scores]
    scores = [score for _, score in holders]
    for results in systems:
        if name not in results.scores and name in results.metadata and results.roles:
            raise UsageError(
                f"{name} holds scores in {holders[0][0].path} but text in {results.path}. "
                f"Correct the cells, or read it in both with --as {name}=metadata."
            )
    limits = options.range_of(name) or _declared_range(name, holders)
    kinds = {score.kind for score in scores}
    whole = all({0, 1, None}.issuperset(score.values) for score in scores)
    binary = not options.range_of(name) and "score" not in kinds and (whole or kinds == {"binary"})
    for results, score in holders:
        _check_values(name, results, score, limits, binary)
    judge = options.is_judge(name) or any(score.judge for score in scores)
    return [
        _evaluator(name, results.scores.get(name, scores[0]), binary, None if binary else limits, judge)
        for results in systems
    ]


def _declared_range(name: str, holders: list[tuple[Results, Score]]) -> tuple[float, float] | None:
    """None unless every file with values declares it."""
    ranges = {score.range: results.path for results, score in holders if score.observed}
    if len(ranges.keys() - {None}) > 1:
        files = " and ".join(map(str, ranges.values()))
        raise UsageError(f"{name} has different ranges in {files}. Put them on one scale, or import them separately.")
    return next(iter(ranges)) if len(ranges) == 1 else None


def _check_values(name: str, results: Results, score: Score, limits: tuple[float, float] | None, binary: bool) -> None:
    low, high = limits or (-MAX_MAGNITUDE, MAX_MAGNITUDE)
    values = np.array(score.values, np.float64)
    outside = (values < low) | (values > high)
    no_verdict = binary & ~np.isin(values, (0, 1)) & ~np.isnan(values)
    for row in np.flatnonzero(outside | no_verdict).tolist():
        if not (results.errors and results.errors[row]):
            cause = (
                f"but it is read as pass or fail. Correct the cell, or read it with --as {name}=measure."
                if no_verdict[row]
                else f"outside its range of {low:g} to {high:g}. Correct the value or the range."
            )
            raise UsageError(f"{results.place(row)}: {name} is {values[row]:g}, {cause}")


def _evaluator(name: str, score: Score, binary: bool, limits: tuple[float, float] | None, judge: bool) -> Evaluator:
    """Its digest says nothing of the file, so runs that were imported separately can be compared."""
    limits = limits and (float(limits[0]), float(limits[1]))
    return Evaluator(
        criterion=name,
        type="reported",
        digest=digest("reported-evaluator", [name, binary, limits, judge, score.grader, score.errors_fail]),
        value_type="binary" if binary else "score",
        score_range=limits,
        judge=judge,
        errors_fail=score.errors_fail,
        config={"grader": score.grader} if score.grader else {},
    )
