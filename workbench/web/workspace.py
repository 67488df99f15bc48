"""The team workspace: the same app, with sign-in, pushes and public evidence pages."""

import re
import threading
from collections.abc import Iterable

from flask import Blueprint, Flask, Response, g, redirect, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from workbench.actions import workspace
from workbench.actions.receiving import receive
from workbench.analysis.evidence.packing import TooLargeError
from workbench.records.workspace import MAX_PUSH_BYTES, PUSH_PATH, Publication
from workbench.store.bundles import find_selection
from workbench.store.paths import Paths
from workbench.web import offline
from workbench.web.app import create_app
from workbench.web.guards import set_sign_in_cookie
from workbench.web.pages import as_json, store
from workbench.web.workspace_guard import WorkspaceGuard, session_cookie, sign_in_page

blueprint = Blueprint("workspace", __name__)

# Recomputing a push takes much memory, so they take turns.
_receiving = threading.Lock()


def create_workspace(paths: Paths, hosts: Iterable[str] = ()) -> Flask:
    return create_app(paths, WorkspaceGuard(hosts), [blueprint])


@blueprint.app_template_global()
def publication_of(selection_id: str) -> Publication | None:
    return workspace.publication_of(store(), selection_id)


@blueprint.app_template_global()
def own_address() -> str:
    """As its reader reached it, which behind a TLS proxy is not how the request arrived."""
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    return f"{scheme}://{request.host}{request.script_root}"


@blueprint.post("/sign-in")
def sign_in() -> BaseResponse:
    secret, then = request.form.get("token", "").strip(), request.form.get("then", "")
    # One leading slash, so that it cannot name another host.
    then = then if re.fullmatch(r"/(?![/\\])[^\x00-\x1f\x7f]*", then) else "/"
    if workspace.token_with(store(), secret) is None:
        return sign_in_page(then, refused=True)
    response = redirect(request.script_root + then, 303)
    set_sign_in_cookie(response, session_cookie(), workspace.session_for(secret))
    return response


@blueprint.post("/sign-out")
def sign_out() -> BaseResponse:
    response = redirect(url_for("runs.index"), 303)
    response.delete_cookie(session_cookie(), request.script_root or "/")
    return response


@blueprint.post(PUSH_PATH)
def push() -> Response:
    if (request.content_length or 0) > MAX_PUSH_BYTES:
        raise TooLargeError
    request.max_content_length = MAX_PUSH_BYTES
    with _receiving:
        return as_json(receive(store(), request.get_data()))


@blueprint.post("/candidates/<name>/publish")
def publish(name: str) -> BaseResponse:
    selection = find_selection(store().paths, name).selection
    workspace.publish(store(), selection.id, g.token)
    return redirect(url_for("candidates.show", name=selection.id, _anchor="share"), 303)


@blueprint.post("/candidates/<name>/withdraw")
def withdraw(name: str) -> BaseResponse:
    selection = find_selection(store().paths, name).selection
    workspace.withdraw(store(), selection.id)
    return redirect(url_for("candidates.show", name=selection.id, _anchor="share"), 303)


@blueprint.get("/evidence/<address>")
def evidence_page(address: str) -> Response:
    headers = {"X-Robots-Tag": "noindex, nofollow"}
    publication = workspace.publication_at(store(), address)
    if publication is None:
        return Response(offline.no_evidence_page(), 404, headers)
    selection = find_selection(store().paths, publication.id).selection
    return Response(offline.evidence_page(selection, recomputed=True), 200, headers)
