"""Diagnosis: where do the failures come from?"""

import math
from collections.abc import Callable

from flask import Blueprint, Response

from workbench.actions.diagnosing import NO_CRITERIA, diagnose_run
from workbench.analysis.factors import wording
from workbench.analysis.factors.interventions import label_text
from workbench.analysis.figures import counted, estimate_text
from workbench.records.diagnosis import Diagnosis, Factor
from workbench.store.runs import find_run
from workbench.web import arguments, charts
from workbench.web.bars import axis_of
from workbench.web.links import cases_url
from workbench.web.pages import as_json, page, render, store, wants_json
from workbench.web.waiting import waiting_page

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
    if waiting := waiting_page(run, "Looking for factors in"):
        return waiting
    report = diagnose_run(store(), run, arguments.text("criterion") or None, arguments.conditions(), better)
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


def factor_plot(diagnosis: Diagnosis) -> charts.Figure:
    """Which factors are both large and bad? Each point has its row's number, and opens its cases."""
    numbered, overall = list(enumerate(diagnosis.factors, 1)), diagnosis.overall
    kinds = ([row for row in numbered if row[1].marked == marked] for marked in (False, True))
    sizes = [each.inside.n_observed for each in diagnosis.factors]
    ticks = [size for power in range(8) for step in (1, 2, 5) if (size := step * 10**power) <= 4 * max(sizes)]
    measure = "Mean score" if diagnosis.failures is None else "Failure rate"
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": overall.estimate, "y1": overall.estimate}
    note = {"xref": "paper", "x": 0, "xanchor": "left", "y": overall.estimate, "yanchor": "top", "showarrow": False}
    return charts.figure(
        [_points(diagnosis, rows) for rows in kinds if rows],
        xaxis=charts.axis(
            type="log",
            title={"text": "Measured cases"},
            range=[math.log10(min(sizes) / 1.6), math.log10(max(sizes) * 1.6)],
            tickvals=ticks,
            ticktext=[f"{size:,}" for size in ticks],
        ),
        yaxis=charts.axis(overall.unit, title={"text": measure, "standoff": 10}),
        shapes=[{"type": "line", "line": {"color": "var(--ink-soft)", "width": 1, "dash": "dash"}, **across}],
        annotations=[{"text": f"All {counted(overall.n_observed, 'case')}: {estimate_text(overall)}", **note}],
        uirevision=diagnosis.id,
    )


def _points(diagnosis: Diagnosis, rows: list[tuple[int, Factor]]) -> charts.Figure:
    factors = [factor for _, factor in rows]
    colour, symbol = ("var(--ink)", "circle") if factors[0].marked else ("var(--ink-soft)", "circle-open")
    outcome = None if diagnosis.failures is None else "failed"
    return {
        "x": [each.inside.n_observed for each in factors],
        "y": [each.inside.estimate for each in factors],
        "error_y": charts.error_bars([each.inside for each in factors], "rgba(135, 145, 157, 0.55)"),
        "mode": "markers+text",
        "marker": {"color": colour, "symbol": symbol, "size": 9},
        "text": [str(rank) for rank, _ in rows],
        "textposition": "middle right",
        "textfont": {"color": colour},
        "hoverinfo": "text",
        "hovertext": [
            f"{charts.label(wording.conditions_text(each.conditions))}<br>{charts.hover_text(each.inside)}"
            for each in factors
        ],
        "customdata": [
            cases_url(
                diagnosis.run_id, diagnosis.within + each.conditions, criterion=diagnosis.criterion, outcome=outcome
            )
            for each in factors
        ],
    }


def _sorted(rows: list[tuple[int, Factor]], sort: str) -> list[tuple[int, Factor]]:
    key = _SORT_KEYS.get(sort.lstrip("-"))
    return sorted(rows, key=lambda row: key(row[1]) if key else row[0], reverse=sort.startswith("-"))
