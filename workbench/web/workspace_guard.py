"""Who may do what in a team workspace. Whatever is not named here needs a token and cannot write."""

import hashlib
from typing import Any

from flask import Flask, Response, current_app, g, render_template, request
from werkzeug.exceptions import Forbidden, Unauthorized

from workbench.actions.workspace import token_in_session, token_with
from workbench.records.workspace import Token
from workbench.store.store import Store
from workbench.web.guards import Guard, bearer_token
from workbench.web.pages import wants_json

_PUBLIC = ("workspace.evidence_page", "workspace.sign_in")
_PUBLISHING = ("workspace.publish", "workspace.withdraw")
_WRITING = ("workspace.push", "workspace.sign_out", *_PUBLISHING)
_LOCAL_BLUEPRINTS = ("imports", "labelling")


class WorkspaceGuard(Guard):
    def install(self, app: Flask) -> None:
        super().install(app)
        template_globals: dict[str, Any] = app.jinja_env.globals
        template_globals["workspace"] = True

    def admit(self) -> Response | None:
        if request.endpoint in _PUBLIC:
            return None
        token = _presented()
        if token is None:
            if wants_json():
                raise Unauthorized("The token is missing, unknown or revoked. Ask the workspace's owner for one.")
            return sign_in_page(request.full_path.removesuffix("?") if request.method == "GET" else "/")
        g.token = token
        writes = request.method not in ("GET", "HEAD", "OPTIONS")
        if request.blueprint in _LOCAL_BLUEPRINTS or (writes and request.endpoint not in _WRITING):
            raise Forbidden("A workspace holds only what is pushed to it. Do this in your project, and push again.")
        if request.endpoint in _PUBLISHING and not token.may_publish:
            raise Forbidden("Only an Owner or an Admin may publish or withdraw an evidence page.")
        return None


def sign_in_page(then: str, *, refused: bool = False) -> Response:
    return Response(render_template("workspace/sign_in.html", revision=None, then=then, refused=refused), 401)


def session_cookie() -> str:
    # Cookies ignore ports, so two workspaces on one host need different names.
    return f"oloproof-workspace-{hashlib.sha256(request.host.encode()).hexdigest()[:8]}"


def _presented() -> Token | None:
    # A store of its own: a refusal must not be drawn as a page of someone who is signed in.
    with Store(current_app.config["PATHS"]) as store:
        if bearer_token() or request.endpoint == "workspace.push":
            return token_with(store, bearer_token())
        return token_in_session(store, request.cookies.get(session_cookie(), ""))
