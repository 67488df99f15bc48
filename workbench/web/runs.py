"""Runs: where do we stand, and is it getting better?"""

from flask import Blueprint, Response, redirect, url_for
from werkzeug.wrappers import Response as BaseResponse

from workbench.actions import run_list
from workbench.actions.run_list import RunFilter
from workbench.web import arguments
from workbench.web.bars import shared_axes
from workbench.web.pages import as_json, page, render, store, wants_json
from workbench.web.trend import trend_metrics, trend_of

blueprint = Blueprint("runs", __name__)


@blueprint.get("/")
def home() -> BaseResponse:
    return redirect(url_for("runs.index"))


@page(blueprint, "/runs")
def index() -> Response:
    wanted = RunFilter(
        q=arguments.text("q"),
        system=arguments.text("system"),
        status=arguments.text("status"),
        action=arguments.choice("action", run_list.ACTIONS),
    )
    sort = arguments.choice("sort", run_list.SORTS, "-time")
    everything = run_list.gated_runs(store())
    matching = run_list.filter_runs(everything, wanted)
    paging, shown = run_list.page_of_runs(matching, sort, arguments.whole("page", 1, least=1))
    if wants_json():
        return as_json(run_list.run_list(paging, shown))
    metrics = trend_metrics(matching)
    metric = next((name for name in (arguments.text("metric"), *metrics) if name in metrics), None)
    return render(
        "runs/index.html",
        latest=everything[0] if everything else None,
        runs=shown,
        paging=paging,
        wanted=wanted,
        sort=sort,
        systems=sorted({run.system.name for run, _ in everything}),
        statuses=sorted({run.status for run, _ in everything}),
        actions=run_list.ACTIONS,
        count_states=run_list.count_states,
        metrics=metrics,
        metric=metric,
        trend=trend_of(matching, metric) if metric else None,
        axis_for=shared_axes(each for _, gate in shown if gate for each in gate.decisions),
    )
