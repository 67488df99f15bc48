"""Evidence: what does this decision rest on, and how can someone else check it?"""

from flask import Blueprint, Response

from workbench.analysis.evidence.provenance import evidence_of
from workbench.store.bundles import find_selection
from workbench.store.gates import newest_gate
from workbench.store.runs import find_run
from workbench.web import offline
from workbench.web.pages import as_json, download, page, render, store, wants_json

blueprint = Blueprint("evidence", __name__)


@page(blueprint, "/runs/<name>/evidence")
def show(name: str) -> Response:
    run = find_run(store(), name)
    evidence = evidence_of(run, newest_gate(store(), run.run_id))
    return as_json(evidence) if wants_json() else render("evidence/run.html", run=run, evidence=evidence)


@blueprint.get("/candidates/<name>/evidence.html")
def page_file(name: str) -> Response:
    selection = find_selection(store().paths, name).selection
    return download(f"evidence-{selection.id}.html", offline.evidence_page(selection), "text/html")
