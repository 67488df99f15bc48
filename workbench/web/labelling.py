"""The labelling page: one answer at a time, with nothing of the judge's verdict in the page or its JSON."""

from urllib.parse import urlencode

from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from workbench.actions import labelling
from workbench.records.errors import UsageError
from workbench.records.runs import Evaluator, Run
from workbench.store.runs import find_run
from workbench.web import arguments
from workbench.web.pages import as_json, here, kept_arguments, page, render, store, wants_json

blueprint = Blueprint("labelling", __name__)

_NAME_COOKIE = "oloproof_labeller"
_YEAR_SECONDS = 365 * 24 * 3600


@page(blueprint, "/runs/<name>/label")
def show(name: str) -> Response:
    run, judge = _subject(name)
    chosen = arguments.text("by").strip()
    labeller = chosen or request.cookies.get(_NAME_COOKIE) or labelling.default_labeller(store().paths.root)
    desk = labelling.open_desk(store(), run, judge, labeller)
    if wants_json():
        return as_json(desk)
    size = arguments.whole("batch", 0)
    if name != run.run_id or (size and not arguments.text("since")):
        # Pinned in the address, so that neither a newer run nor a reload moves the batch.
        query = dict(kept_arguments("name", "since")) | ({"since": str(desk.labelled)} if size else {})
        return redirect(f"{url_for('.show', name=run.run_id)}?{urlencode(query)}")
    batch = labelling.batch_of(desk, size, arguments.whole("since", 0))
    response = render("judges/label.html", run=run, desk=desk, batch=batch, limits=labelling)
    if chosen:
        response.set_cookie(_NAME_COOKIE, chosen, _YEAR_SECONDS, httponly=True, samesite="Strict")
    return response


@blueprint.post("/runs/<name>/label")
def give(name: str) -> Response:
    run, judge = _subject(name)
    form = request.form
    if form.get("verdict") not in ("pass", "fail"):
        raise UsageError('A label\'s "verdict" is pass or fail.')
    passed = form["verdict"] == "pass"
    labelling.give_label(store(), run, judge, form["answer"], passed=passed, by=form["by"], note=form.get("note", ""))
    return redirect(here(".show"), 303)


@blueprint.post("/runs/<name>/label/undo")
def undo(name: str) -> Response:
    labelling.undo_label(store(), *_subject(name), request.form["by"], request.form["label"])
    return redirect(here(".show"), 303)


def _subject(name: str) -> tuple[Run, Evaluator]:
    run = find_run(store(), name)
    return run, labelling.judge_named(run, arguments.text("criterion"))
