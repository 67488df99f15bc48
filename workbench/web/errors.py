"""Errors as a page that says what to do, or as JSON under /api."""

from flask import Flask, Response, current_app, g, render_template
from werkzeug.exceptions import HTTPException

from workbench.actions.watching import report_damage
from workbench.records.errors import NotFoundError, UsageError, WorkbenchError
from workbench.store.runs import StillReadingError
from workbench.web.pages import as_json, wants_json

_STATUSES = {NotFoundError: 404, UsageError: 400, StillReadingError: 409}
_TITLES = {
    400: "That cannot be done as asked",
    401: "Sign in to this workbench",
    403: "That is not allowed",
    404: "Nothing is here",
    409: "This run is still being read",
    413: "That is too large",
    503: "The store cannot be used",
}


def install(app: Flask) -> None:
    app.register_error_handler(WorkbenchError, _our_error)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _unexpected_error)


def _our_error(error: WorkbenchError) -> Response:
    if report_damage(current_app.config["PATHS"], error):
        return _refuse(503, error.kind, "Our copy of the published store was damaged. It is being rebuilt now.")
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return _refuse(status, error.kind, str(error))


def _http_error(error: HTTPException) -> Response:
    return _refuse(error.code or 500, error.name.lower().replace(" ", "_"), error.description or "")


def _unexpected_error(error: Exception) -> Response:
    """A damaged store says so. Anything else is a bug of ours, which Flask logs."""
    try:
        if "store" in g:
            g.store.raise_if_damaged(error)
    except WorkbenchError as damage:
        return _our_error(damage)
    raise error


def _refuse(status: int, kind: str, message: str) -> Response:
    if wants_json():
        return as_json({"type": "error", "kind": kind, "message": message}, status)
    title = _TITLES.get(status, "Something went wrong")
    # A page that reached the store stays live: the run that it lacks may yet arrive.
    # One that the store failed is stale from the start, so that it asks again even if nothing more is written.
    live = None if "store" not in g else "unread" if status == 503 else g.get("revision", "unread")
    return Response(render_template("error.html", status=status, title=title, message=message, revision=live), status)
