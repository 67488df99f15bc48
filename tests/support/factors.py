"""Synthetic runs drawn straight into arrays, with or without a planted factor."""

import numpy as np
from msgspec.structs import replace

from tests.support.runs import build, store_run
from workbench.analysis.factors.search import failure_cases, find_factors, search_cases
from workbench.records.cases import Case
from workbench.records.conditions import Condition
from workbench.records.fields import GROUP, Field
from workbench.records.values import RunValues

LEVELS = (10, 2, 5, 3, 4, 6, 8, 3, 5, 2)
PLANTED = {"nothing": {}, "one field": {0: 0}, "a pair": {1: 0, 2: 0}}
"""By column, the level that fails more. Each is a tenth of the cases."""

_RUN = build({"correct": [True]})[0]


def draw(rng, planted, cases=2000, fields=10):
    """A table of category codes, and whether each case failed: 40% of the planted ones, 10% of the rest."""
    table = np.stack([rng.integers(LEVELS[column % 10], size=cases) for column in range(fields)], axis=1)
    inside = np.full(cases, bool(PLANTED[planted]))
    for column, level in PLANTED[planted].items():
        inside &= table[:, column] == level
    return table, rng.random(cases) < np.where(inside, 0.4, 0.1)


def planted_conditions(planted):
    return tuple(Condition(f"metadata.f{column}", f"v{level}") for column, level in PLANTED[planted].items())


def table_values(table, groups=None):
    """Columns of integers become categories, and columns of floats numbers."""
    columns = list(table.T) if isinstance(table, np.ndarray) else table
    fields = {f"metadata.f{index}": _field(column) for index, column in enumerate(columns)}
    if groups is not None:
        fields[GROUP] = _field(groups)
    return RunValues(replace(_RUN, suite=replace(_RUN.suite, size=len(columns[0]))), {}, fields)


def factors_of(table, failed, groups=None):
    return find_factors(table_values(table, groups), failed.astype(float), np.ones(len(failed), bool)).factors


def score_factors_of(table, scores, groups=None):
    """Of scores that have no declared range, and are bad when high."""
    values = table_values(table, groups)
    cases = failure_cases(values, scores, np.ones(len(scores), bool))
    spec = replace(cases.spec, type="mean")
    changes = {"low": scores, "high": scores, "range": (-np.inf, np.inf), "failed": None}
    return search_cases(values, type(cases)(**vars(cases) | changes | {"spec": spec}), level=0.95).factors


def clustered_null(rng, clusters, size, rate, *, uneven=False):
    """Fields that belong to the cluster or to the case, and failures that belong wholly to the cluster."""
    groups = np.repeat(np.arange(clusters), rng.geometric(1 / size, clusters) if uneven else size)
    shared = [rng.integers(levels, size=clusters)[groups] for levels in LEVELS[:7]]
    own = [rng.integers(levels, size=len(groups)) for levels in LEVELS[7:]]
    return [*shared, *own], (rng.random(clusters) < rate)[groups], groups


def _field(column):
    if column.dtype.kind == "f":
        return Field("number", column)
    return Field("category", column.astype(np.int32), tuple(f"v{code}" for code in range(column.max() + 1)))


def support_run(store, topic="billing", **header):
    """400 synthetic cases. 60 of the 100 on one topic fail, every French one among them, and a tenth of the rest."""
    passed = [index >= 60 if index < 100 else index % 10 != 0 for index in range(400)]
    cases = [
        Case(
            f"c{index}",
            "a question",
            "refund",
            {
                "topic": topic if index < 100 else f"topic {index % 3}",
                "language": "fr" if index < 12 or 100 <= index < 120 else "en",
            },
        )
        for index in range(400)
    ]
    outputs = ["refund" if each else "other" for each in passed]
    return store_run(store, {"correct": passed}, cases=cases, outputs=outputs, **header)
