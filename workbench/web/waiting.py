"""A page that must first work through a very large run says so at once, and fills in when it is done."""

from flask import Response, render_template, request

from workbench.records.runs import Run
from workbench.web.pages import wants_json

_AT_ONCE_CASES = 150_000


def waiting_page(run: Run, doing: str) -> Response | None:
    """None unless a browser is navigating to a large run. Its stale revision makes it ask again straight away."""
    navigating = request.headers.get("Sec-Fetch-Mode") == "navigate"
    if run.suite.size <= _AT_ONCE_CASES or not navigating or wants_json() or "wait" in request.args:
        return None
    return Response(render_template("waiting.html", run=run, doing=doing, revision="waiting"))
