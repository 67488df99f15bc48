"""Compare: did the change help, and what broke?"""

from flask import Blueprint, Response, redirect, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from workbench.actions.baselines import default_baseline, forget_baseline, remember_baseline
from workbench.analysis.comparison_words import comparison_answer, difference_notes
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.gates import Comparison
from workbench.records.runs import Run
from workbench.store.attached import find_attached, read_attached
from workbench.store.runs import find_run, list_runs
from workbench.web import arguments
from workbench.web.differences import difference_rows, pickable, worst_first
from workbench.web.pages import as_json, here, page, render, store, wants_json

blueprint = Blueprint("compare", __name__)

_STORED_LISTED = 100


@page(blueprint, "/compare")
def index() -> BaseResponse:
    if ticked := request.args.getlist("run"):
        return _from_ticks(ticked)
    if stored_id := arguments.text("id"):
        return _stored(stored_id)
    if not arguments.text("candidate"):
        return _picker(None)
    candidate = find_run(store(), arguments.text("candidate"))
    if not arguments.text("baseline"):
        baseline = default_baseline(store(), candidate)
        # Named in the address, so that the view stays put as runs arrive and can be shared.
        return _go_to(candidate, baseline) if baseline else _picker(candidate)
    baseline = find_run(store(), arguments.text("baseline"))
    if baseline.run_id == candidate.run_id and not wants_json():
        return _picker(candidate, same=True)
    from workbench.web.compared import compared_page  # Start-up does without the statistics.

    return compared_page(candidate, baseline)


@blueprint.get("/compare/factors")
def factors() -> Response:
    from workbench.web.compared import factors_fragment

    return factors_fragment(*(find_run(store(), arguments.text(side)) for side in ("candidate", "baseline")))


@blueprint.post("/compare/baseline")
def remember() -> BaseResponse:
    candidate, baseline = (find_run(store(), request.form.get(side, "")) for side in ("candidate", "baseline"))
    (forget_baseline if request.form.get("forget") else remember_baseline)(store(), baseline)
    return redirect(url_for("compare.index", candidate=candidate.run_id, baseline=baseline.run_id), 303)


def _from_ticks(names: list[str]) -> BaseResponse:
    if len(names) != 2:
        raise UsageError(f"A comparison takes two runs, not {len(names)}. Tick two on the Runs page.")
    baseline, candidate = sorted(
        (find_run(store(), name) for name in names), key=lambda run: (run.created_at, run.run_id)
    )
    return _go_to(candidate, baseline)


def _go_to(candidate: Run, baseline: Run) -> BaseResponse:
    return redirect(here(run=None, candidate=candidate.run_id, baseline=baseline.run_id))


def _picker(candidate: Run | None, *, same: bool = False) -> Response:
    stored = read_attached(store(), Comparison)[::-1]
    if wants_json():
        if candidate:
            raise NotFoundError(f"No earlier complete run shares the suite of {candidate.run_id}. Name a baseline.")
        return as_json({"comparisons": stored})
    runs = list_runs(store())
    by_id = {run.run_id: run for run in runs}
    suggested = candidate or next(iter(runs), None)
    baseline = default_baseline(store(), suggested) if suggested else None
    return render(
        "compare/picker.html",
        asked=candidate,
        same=same,
        candidate=suggested,
        baseline=baseline,
        choices=pickable(runs, suggested, baseline),
        stored=[
            (each, by_id[each.run_id], by_id[each.baseline_run_id])
            for each in stored
            if each.run_id in by_id and each.baseline_run_id in by_id
        ][:_STORED_LISTED],
    )


def _stored(comparison_id: str) -> Response:
    comparison = find_attached(store(), Comparison, comparison_id)
    if comparison is None:
        raise NotFoundError("This project has no stored comparison with that id. The Compare page lists those it has.")
    if wants_json():
        return as_json(comparison)
    return render(
        "compare/stored.html",
        comparison=comparison,
        answer=comparison_answer(comparison.gate)
        if comparison.gate
        else "Compared, but not gated: no comparison rule was applied.",
        candidate=find_run(store(), comparison.run_id),
        baseline=find_run(store(), comparison.baseline_run_id),
        decisions=worst_first(comparison.gate),
        rows=difference_rows(comparison.differences, comparison.gate),
        slice_rows=difference_rows(comparison.slice_differences),
        notes=difference_notes(comparison.differences),
    )
