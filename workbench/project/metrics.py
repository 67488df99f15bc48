"""The `metrics` and `slices` of a project file."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from workbench.project.yamlfile import Section, did_you_mean, distinct
from workbench.records.cases import Case
from workbench.records.metrics import SOURCE_UNITS, MetricSpec
from workbench.records.runs import Evaluator

type _Positive = Annotated[float, Meta(gt=0)]
_KEYS = {
    "mean": ("source", "range", "cap"),
    "quantile": ("source", "quantile"),
    "cost_per_accepted": ("criterion", "cost_ceiling_usd", "cost_ceiling_source"),
    "every_replicate": ("criterion",),
    "every_criterion": ("criteria",),
}
_RECORDED_SLICES = ("relevant_position", "context_truncated", "first_tool", "repeated_action", "route", "tool_called")
_CUT_SLICE = re.compile(r"(trajectory_length|tool_calls|input_length|metadata\..+):[0-9.,\- ]+")


def metric_specs(top: Section, evaluators: Sequence[Evaluator]) -> tuple[MetricSpec, ...]:
    """A metric for each criterion, then those that the file declares."""
    by_name = {each.criterion: each for each in evaluators}
    specs = [
        MetricSpec(name, "mean" if each.value_type == "score" else "rate", (name,), range=each.score_range)
        for name, each in by_name.items()
    ]
    for section in distinct(top.sections("metrics"), "id", "the metric"):
        specs.append(_spec(section, by_name))
        if specs[-1].id in by_name:
            raise section.error(f'"{specs[-1].id}" is already the name of a criterion. Rename the metric.', "id")
    return tuple(specs)


def check_slices(top: Section, slices: Sequence[str], cases: Sequence[Case]) -> list[str]:
    """Refuse a slice that could never exist, and return a note for each that this dataset lacks."""
    keys = set().union(*(case.metadata for case in cases)) if slices else set()
    known = [*(f"metadata.{key}" for key in sorted(keys)), *_RECORDED_SLICES]
    notes = []
    for name in slices:
        if name.startswith("confidence"):
            raise top.lacks(f'the slice "{name}"', "slices")
        if name in known or _CUT_SLICE.fullmatch(name) or name.partition(".")[0] == "expected":
            continue
        if not name.startswith("metadata."):
            raise top.error(f'there is no slice "{name}". {did_you_mean(name, known)}', "slices")
        if name.split(".")[1] not in keys:
            notes.append(f"{top.where('slices')}: no case has {name}, so it is left out. {did_you_mean(name, known)}")
    return notes


def _spec(section: Section, evaluators: dict[str, Evaluator]) -> MetricSpec:
    name, kind = section.get("id", str), section.get("type", str).lower()
    if kind == "ranking" or kind.startswith(("human", "label")):
        raise section.lacks(f'the metric type "{kind}"', "type")
    if kind not in _KEYS:
        raise section.error(f'there is no metric of type "{kind}". {did_you_mean(kind, _KEYS)}', "type")
    section.allow(("id", "type", *_KEYS[kind]))
    if kind == "mean":
        return _mean(section, name)
    if kind == "quantile":
        quantile = section.get("quantile", Annotated[float, Meta(gt=0, lt=1)])
        return MetricSpec(name, kind, source=_source(section), quantile=quantile)
    key = "criteria" if kind == "every_criterion" else "criterion"
    several: Any = Annotated[tuple[str, ...], Meta(min_length=2)]
    criteria = section.get(key, several) if key == "criteria" else (section.get(key, str),)
    verdicts = [each.criterion for each in evaluators.values() if each.value_type == "binary"]
    for criterion in criteria:
        if criterion not in verdicts:
            raise section.error(f'"{criterion}" is no pass-or-fail criterion. {did_you_mean(criterion, verdicts)}', key)
    return MetricSpec(name, kind, criteria, cap=section.get("cost_ceiling_usd", _Positive, None))


def _mean(section: Section, name: str) -> MetricSpec:
    limits, cap = section.get("range", tuple[float, float], None), section.get("cap", _Positive, None)
    if limits and cap:
        raise section.error("a mean has a range, which no value leaves, or a cap, which cuts them. Keep one.", "cap")
    if limits and limits[0] >= limits[1]:
        raise section.error("the range is empty. Write it as [LOW, HIGH], with LOW below HIGH.", "range")
    return MetricSpec(name, "mean", source=_source(section), range=limits, cap=cap)


def _source(section: Section) -> str:
    source: str = section.get("source", str)
    if source not in SOURCE_UNITS:
        raise section.error(f'there is no source "{source}". {did_you_mean(source, SOURCE_UNITS)}', "source")
    return source
