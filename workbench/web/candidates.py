"""Candidates: which should we pick, and is it really ahead?"""

from typing import TYPE_CHECKING

from flask import Blueprint, Response, redirect, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from workbench.actions.paging import paging_of
from workbench.actions.selection_cases import cases_behind
from workbench.analysis.selection.wording import goal_text, outcome_word
from workbench.records.errors import UsageError
from workbench.records.selection import Selection
from workbench.store.bundles import find_selection, list_selections, save_selection, stored_runs
from workbench.store.runs import find_run
from workbench.web import arguments
from workbench.web.pages import as_json, download, page, render, store, wants_json
from workbench.web.selection_view import selection_view
from workbench.web.waiting import answer_before_working

if TYPE_CHECKING:
    from workbench.web.selection_draft import Draft

blueprint = Blueprint("candidates", __name__)


@page(blueprint, "/candidates")
def index() -> Response:
    saved, unreadable = list_selections(store().paths)
    paging = paging_of(len(saved), arguments.whole("page", 1, least=1))
    shown = saved[paging.window]
    if wants_json():
        documents = [each.selection for each in shown]
        return as_json({"selections": documents, "total": paging.total, "unreadable": unreadable})
    return render(
        "candidates/index.html",
        newest=saved[0] if saved else None,
        saved=shown,
        paging=paging,
        unreadable=unreadable,
        goal_text=goal_text,
        outcome_word=outcome_word,
    )


@page(blueprint, "/candidates/<name>")
def show(name: str) -> Response:
    saved = find_selection(store().paths, name)
    if wants_json():
        return as_json(saved.selection)
    return render("candidates/show.html", saved_at=saved.saved_at, **_explained(saved.selection))


@blueprint.get("/candidates/<name>/select.yaml")
def saved_file(name: str) -> Response:
    return _select_file(find_selection(store().paths, name).selection)


@page(blueprint, "/candidates/new")
def new() -> Response:
    ticked = request.args.getlist("run")
    if len(ticked) > 1:
        answer_before_working(find_run(store(), ticked[0]), "Selecting on")
    draft = _draft()
    if wants_json():
        return as_json(draft.made())
    explained = _explained(draft.selection) if draft.selection else {"view": None}
    return render("candidates/new.html", draft=draft, **explained)


@blueprint.post("/candidates/new")
def save() -> BaseResponse:
    selection = _draft().made()
    if request.form.get("digest", selection.digest) != selection.digest:
        raise UsageError("The policy or a run has changed since this was previewed. Go back, and look at it again.")
    save_selection(store().paths, selection)
    return redirect(url_for("candidates.show", name=selection.id), 303)


@blueprint.get("/candidates/new/select.yaml")
def draft_file() -> Response:
    return _select_file(_draft().made())


def _draft() -> Draft:
    from workbench.web.selection_draft import draft_from_address  # Statistics and YAML stay off the start-up path.

    return draft_from_address(store())


def _select_file(selection: Selection) -> Response:
    from workbench.project.selection import select_file_text

    return download("select.yaml", select_file_text(selection), "application/yaml")


def _explained(selection: Selection) -> dict[str, object]:
    runs = stored_runs(store(), selection, partly_read=True)
    linked = [run.run_id for run in runs.values()]
    group = arguments.choice("cases", ("winner_only", "runner_up_only", "nobody"))
    return {
        "view": selection_view(selection, linked_runs=linked, against=arguments.text("against")),
        "cases": cases_behind(store(), selection, runs, group, arguments.whole("page", 1, least=1)),
        "gone": [each.name for each in selection.candidates if each.name not in runs],
    }
