"""The metrics that a run has: those declared, and those that follow from what it recorded."""

from collections.abc import Sequence
from difflib import get_close_matches

from workbench.records.errors import NotFoundError
from workbench.records.metrics import SOURCE_UNITS, MetricSpec
from workbench.records.runs import Run
from workbench.records.values import RunValues

UNDECLARED = (
    MetricSpec("cost_per_task", "mean", source="cost_usd"),
    MetricSpec("mean_latency", "mean", source="latency_ms"),
    MetricSpec("median_latency", "quantile", source="latency_ms", quantile=0.5),
    MetricSpec("input_tokens_per_task", "mean", source="input_tokens"),
    MetricSpec("output_tokens_per_task", "mean", source="output_tokens"),
)
_OF_CRITERIA = ("rate", "mean", "cost_per_accepted", "every_replicate", "every_criterion")


def all_specs(values: RunValues) -> tuple[MetricSpec, ...]:
    """The declared metrics, then cost, latency and tokens wherever they were recorded and not yet declared."""
    run = values.run
    return (*run.specs, *(each for each in UNDECLARED if each.source in values.series and not _declared(each, run)))


def possible_specs(declared: Sequence[MetricSpec]) -> tuple[MetricSpec, ...]:
    """All that a rule may name, before it is known what a run will record."""
    taken = {spec.id for spec in declared}
    return (*declared, *(spec for spec in UNDECLARED if spec.id not in taken))


def is_undeclared(spec: MetricSpec) -> bool:
    return spec in UNDECLARED


def spec_named(values: RunValues, metric: str) -> MetricSpec:
    """An undeclared metric that the run never recorded exists too, with every case missing."""
    specs = {spec.id: spec for spec in possible_specs(values.run.specs)}
    if metric not in specs:
        names = [spec.id for spec in all_specs(values)]
        hint = "".join(f' Did you mean "{close}"?' for close in get_close_matches(metric, names, 1))
        raise NotFoundError(f'The run has no metric "{metric}".{hint} Its metrics are: {", ".join(names)}.')
    return specs[metric]


def recomputable(spec: MetricSpec, run: Run) -> bool:
    """False for a published metric, such as a ranking, that does not follow from the stored measurements."""
    if spec.type in _OF_CRITERIA and spec.criteria:
        return all(map(run.evaluator, spec.criteria))
    return spec.type in ("mean", "quantile") and spec.source in SOURCE_UNITS


def _declared(spec: MetricSpec, run: Run) -> bool:
    # Cost per task is always there under that name, since policies and selections use it undeclared.
    twin = any((each.type, each.source, each.quantile) == (spec.type, spec.source, spec.quantile) for each in run.specs)
    return run.spec(spec.id) is not None or (twin and spec.source != "cost_usd")
