"""Addresses of the cases behind a count."""

from collections.abc import Iterable
from urllib.parse import urlencode

from flask import url_for

from workbench.records.conditions import Condition
from workbench.records.metrics import Metric


def cases_url(run_id: str, conditions: Iterable[Condition] = (), **filters: object) -> str:
    """`filters` are the Cases page's arguments: outcome, criterion, metric, slice, q, case and the rest."""
    pairs = [(name, value) for name, value in filters.items() if value is not None]
    for condition in conditions:
        pairs += [("field", condition.field), ("value", condition.value)]
    path = url_for("cases.index", name=run_id)
    return f"{path}?{urlencode(pairs)}" if pairs else path


def metric_cases_url(run_id: str, metric: Metric, count: str | None = None) -> str:
    """The cases in a metric's scope: all, or those in one of its counts, such as missing or failed."""
    return cases_url(run_id, metric=metric.metric if count else None, count=count, slice=slice_named(metric))


def slice_named(metric: Metric) -> str | None:
    """Its scope as the `slice` argument of a page."""
    return metric.scope.removeprefix("slice/") if metric.scope.startswith("slice/") else None
