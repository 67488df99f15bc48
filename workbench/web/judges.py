"""The Judges page: may each judge gate a release, and if not, what would settle it?"""

from flask import Blueprint, redirect, url_for
from werkzeug import Response

from workbench.analysis import judge_status
from workbench.records.validations import LUCK_ODDS
from workbench.store.runs import find_run
from workbench.web import arguments
from workbench.web.pages import as_json, page, render, store, wants_json

blueprint = Blueprint("judges", __name__)


@page(blueprint, "/judges")
def index() -> Response:
    from workbench.actions.judge_overview import CELLS, judge_cards

    name, cell = arguments.text("run"), arguments.choice("cell", CELLS)
    cards = judge_cards(store(), find_run(store(), name) if name else None, cell)
    reports = [card.report for card in cards]
    if wants_json():
        return as_json({"judges": reports})
    return render(
        "judges/index.html",
        cards=cards,
        answer=judge_status.judges_answer(reports) if reports else None,
        words=judge_status,
        luck_odds=LUCK_ODDS,
        one_run=bool(name),
        cell=CELLS.get(cell),
    )


@blueprint.post("/runs/<name>/decide")
def decide(name: str) -> Response:
    from workbench.actions.judge_overview import decide_again

    gate = decide_again(store(), find_run(store(), name))
    return redirect(url_for("run.show", name=gate.run_id), 303)
