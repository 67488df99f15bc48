"""The app factory."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from flask import Blueprint, Flask
from jinja2 import FileSystemBytecodeCache

from workbench.store.paths import Paths
from workbench.web import (
    candidates,
    cases,
    compare,
    diagnosis,
    errors,
    evidence,
    imports,
    judges,
    labelling,
    pages,
    run,
    runs,
)
from workbench.web.guards import Guard
from workbench.web.templating import configure

_SUBJECTS = (runs, run, cases, diagnosis, compare, candidates, judges, labelling, imports, evidence)

STATIC = Path(str(files("workbench.static")))
MAX_FORM_BYTES = 1_000_000
_YEAR_SECONDS = 365 * 24 * 3600


def create_app(paths: Paths, guard: Guard, extra: Iterable[Blueprint] = ()) -> Flask:
    app = Flask(__name__, template_folder=str(files("workbench.templates")), static_folder=STATIC)
    app.config.update(PATHS=paths, MAX_CONTENT_LENGTH=MAX_FORM_BYTES, SEND_FILE_MAX_AGE_DEFAULT=_YEAR_SECONDS)
    app.jinja_env.bytecode_cache = FileSystemBytecodeCache()
    configure(app.jinja_env)
    app.url_defaults(_version_static_files)
    guard.install(app)
    pages.install(app)
    errors.install(app)
    for blueprint in (*(subject.blueprint for subject in _SUBJECTS), *extra):
        app.register_blueprint(blueprint)
    return app


def _version_static_files(endpoint: str, values: dict[str, str]) -> None:
    if endpoint == "static":
        values["v"] = _static_version()


@cache
def _static_version() -> str:
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in STATIC.iterdir() if file.is_file())
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]
