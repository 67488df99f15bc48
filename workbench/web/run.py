"""Run: can this ship, and if not, what is missing?"""

from itertools import groupby

from flask import Blueprint, Response

from workbench.actions.case_filters import CaseFilter, match_cases
from workbench.actions.case_list import CaseList, list_cases
from workbench.actions.paging import paging_of
from workbench.actions.run_list import count_states
from workbench.actions.run_report import RunReport, report_run
from workbench.analysis.conditions import condition_of_scope, describe, has_field
from workbench.analysis.sentences import gate_answer
from workbench.records.gates import Comparison
from workbench.records.metrics import Metric
from workbench.records.runs import Run
from workbench.store.attached import read_attached
from workbench.store.runs import find_run, read_values
from workbench.web import arguments, what_if
from workbench.web.pages import as_json, page, render, store, wants_json
from workbench.web.predictive import Calibration, Confusion, predictive_part

blueprint = Blueprint("run", __name__)

_CASES_PREVIEWED = 5


@page(blueprint, "/runs/<name>")
def show(name: str) -> Response:
    run = find_run(store(), name, partly_read=not (wants_json() or what_if.is_asked()))
    report = report_run(store(), run)
    explored = what_if.explored_gate(store(), run, report.verdict)
    if wants_json():
        return as_json(what_if.with_explored(report, explored))
    gate = explored or report.verdict
    ruled = {each.metric for each in gate.decisions if each.kind != "observed_count"} if gate else set()
    shown_elsewhere = ruled | {each.metric for each in report.usage}
    sliced = list(dict.fromkeys(each.metric for each in report.slice_metrics))
    slice_metric = arguments.choice("sliced", sliced, _first_to_slice(report, sliced))
    return render(
        "run/show.html",
        run=run,
        report=report,
        gate=gate,
        explored=explored is not None,
        gate_answer=gate_answer,
        states=count_states(gate),
        dials=what_if.dials(report.verdict, gate) if report.verdict and gate else [],
        unruled=[each for each in run.metrics if each.metric not in shown_elsewhere],
        preview=_cases_to_preview(run, report),
        sliced=sliced,
        slice_metric=slice_metric,
        slices=_slices(run, [each for each in report.slice_metrics if each.metric == slice_metric]),
        whole=next((each for each in run.metrics if each.metric == slice_metric), None),
        confusion=predictive_part(run, "confusion", Confusion),
        calibration=predictive_part(run, "calibration", Calibration),
        comparisons=read_attached(store(), Comparison, run.run_id)[::-1],
    )


def _cases_to_preview(run: Run, report: RunReport) -> tuple[str, CaseList] | None:
    """The first cases of a run that is under way or unfinished; else its failures; else its errors."""
    worst = next((outcome for outcome in ("failed", "errored") if report.outcomes[outcome]), "")
    if run.stored_cases == 0 or (run.completeness == "COMPLETE" and not worst):
        return None
    outcome = worst if run.completeness == "COMPLETE" else ""
    matches = match_cases(store(), run, CaseFilter(outcome=outcome, ran=True))
    return outcome, list_cases(store(), matches, paging_of(len(matches.positions), 1, _CASES_PREVIEWED))


def _first_to_slice(report: RunReport, sliced: list[str]) -> str:
    marked = [each.metric for each in report.slice_metrics if each.marked]
    unsettled = [each.metric for each in report.verdict.decisions if each.state != "PASS"] if report.verdict else []
    return next((name for name in (*unsettled, *marked, *sliced) if name in sliced), "")


def _slices(run: Run, metrics: list[Metric]) -> list[tuple[str, bool, list[tuple[str, Metric]]]]:
    """By field: its name, whether its cases can be listed, and each value's words and metric."""
    values = read_values(store(), run)
    named = [(condition, each) for each in metrics if (condition := condition_of_scope(each.scope, run))]
    return [
        (field, has_field(values, field), [(describe(condition), each) for condition, each in group])
        for field, group in groupby(named, lambda pair: pair[0].field)
    ]
