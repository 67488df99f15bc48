"""A page that must first work through a very large run says so at once, and fills in when it is done."""

from flask import Response, abort, render_template, request

from workbench.actions.memo import is_large
from workbench.records.runs import Run
from workbench.web.pages import wants_json


def answer_before_working(run: Run, doing: str) -> None:
    """Ends the request if a browser is navigating to a large run. A stale revision makes it ask again straight away."""
    navigating = request.headers.get("Sec-Fetch-Mode") == "navigate"
    if is_large(run) and navigating and not wants_json() and "wait" not in request.args:
        abort(Response(render_template("waiting.html", run=run, doing=doing, revision="waiting")))
