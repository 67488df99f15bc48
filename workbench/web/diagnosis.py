"""Diagnosis: where do the failures come from?"""

from collections.abc import Callable
from functools import partial

from flask import Blueprint, Response

from workbench.actions.diagnosing import NO_CRITERIA, diagnose_run
from workbench.analysis.factors import wording
from workbench.analysis.factors.interventions import label_text
from workbench.records.diagnosis import Factor
from workbench.store.runs import find_run
from workbench.web import arguments
from workbench.web.bars import axis_of
from workbench.web.factor_plot import factor_plot
from workbench.web.pages import as_json, page, render, store, wants_json
from workbench.web.waiting import answer_before_working

blueprint = Blueprint("diagnosis", __name__)

_SORT_KEYS: dict[str, Callable[[Factor], float]] = {
    "cases": lambda factor: factor.cases,
    "failures": lambda factor: factor.failures or 0,
    "missing": lambda factor: factor.missing,
    "rate": lambda factor: factor.inside.estimate or 0,
    "share": lambda factor: factor.share,
    "excess": lambda factor: factor.excess,
}
_SORTS = ["rank", "-rank", *_SORT_KEYS, *(f"-{name}" for name in _SORT_KEYS)]


@page(blueprint, "/runs/<name>/diagnosis")
def show(name: str) -> Response:
    run = find_run(store(), name)
    sort = arguments.choice("sort", _SORTS, "rank")
    better = arguments.choice("better", ("higher", "lower")) or None
    before_work = partial(answer_before_working, run, "Looking for factors in")
    report = diagnose_run(
        store(), run, arguments.text("criterion") or None, arguments.conditions(), better, before_work
    )
    if wants_json():
        return as_json(report.document())
    diagnosis = report.diagnosis
    factors = diagnosis.factors if diagnosis else ()
    return render(
        "diagnosis/show.html",
        run=run,
        report=report,
        diagnosis=diagnosis,
        rows=_sorted(list(enumerate(factors, 1)), sort),
        sort=sort,
        axis=axis_of([each.inside for each in factors], including=[each.rest.estimate for each in factors]),
        plot=factor_plot(diagnosis) if diagnosis and len(factors) > 1 else None,
        wording=wording,
        label_text=label_text,
        no_criteria=NO_CRITERIA,
    )


def _sorted(rows: list[tuple[int, Factor]], sort: str) -> list[tuple[int, Factor]]:
    key = _SORT_KEYS.get(sort.lstrip("-"))
    return sorted(rows, key=lambda row: key(row[1]) if key else row[0], reverse=sort.startswith("-"))
