"""What every view shares: the request's store, and one address that serves a page and its JSON."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Flask, Response, current_app, g, render_template, request, url_for
from werkzeug.utils import secure_filename

from workbench.records.jsontext import to_json
from workbench.store.health import read_health, revision
from workbench.store.store import Store


def install(app: Flask) -> None:
    app.teardown_request(_close_store)
    app.add_url_rule("/revision", "revision", _revision)
    app.jinja_env.globals.update(here=here, kept_arguments=kept_arguments)


def store() -> Store:
    if "store" not in g:
        g.store = Store(current_app.config["PATHS"])
        # Read before the page's data, so that a write between the two brings one more refresh, not one fewer.
        g.revision = revision(g.store)
    opened: Store = g.store
    return opened


def page[View: Callable[..., Any]](blueprint: Blueprint, rule: str) -> Callable[[View], View]:
    """Route a view at the rule, and at the same rule under /api."""

    def register(view: View) -> View:
        blueprint.add_url_rule(rule, view.__name__, view)
        blueprint.add_url_rule(f"/api{rule}", f"{view.__name__}_json", view)
        return view

    return register


def wants_json() -> bool:
    return request.path.startswith("/api/")


def as_json(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, mimetype="application/json")


def render(template: str, **context: object) -> Response:
    """A whole page, kept live."""
    health = read_health(store())
    return Response(render_template(template, health=health, revision=g.revision, **context))


def download(name: str, body: str | Iterable[str], mimetype: str) -> Response:
    response = Response(body, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(name))
    return response


def kept_arguments(*dropped: str) -> list[tuple[str, str]]:
    """The query without these names, empty values or the page number: a cursor never outlives its filter."""
    left_out = {*dropped, "page", "token"}
    return [
        (name, value)
        for name, value in request.args.items(multi=True)
        if name not in left_out and (value or name == "value")
    ]


def here(endpoint: str | None = None, /, **changes: Any) -> str:
    """This address with some arguments changed: None removes one, and a list repeats it."""
    changed = [(name, value) for name, value in changes.items() if value is not None]
    query = urlencode([*kept_arguments(*changes), *changed], doseq=True)
    path = url_for(endpoint or request.endpoint or "", **(request.view_args or {}))
    return f"{path}?{query}" if query else path


def _revision() -> Response:
    store()
    return Response(g.revision, mimetype="text/plain")


def _close_store(_: BaseException | None) -> None:
    if opened := g.pop("store", None):
        opened.close()
