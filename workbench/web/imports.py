"""Uploading result files: choose them, correct how they are read, then import."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

from flask import Blueprint, redirect, request, url_for
from werkzeug.datastructures import MultiDict
from werkzeug.wrappers import Response

from workbench.actions import uploads
from workbench.project.text import CODE_PAGES, Encoding
from workbench.records.errors import NotFoundError, UsageError
from workbench.sources.results.columns import USAGE_ROLES
from workbench.sources.results.formats import RESULT_SUFFIXES
from workbench.sources.results.options import ROLES, ImportOptions, parse_range
from workbench.web.pages import as_json, page, render, store, wants_json

blueprint = Blueprint("imports", __name__)


@blueprint.get("/import")
def choose() -> Response:
    limit = uploads.MAX_UPLOAD_BYTES // 2**20
    return render("imports/choose.html", suffixes=RESULT_SUFFIXES, limit_mib=limit, max_files=uploads.MAX_UPLOAD_FILES)


@blueprint.post("/import")
def receive() -> Response:
    if (request.content_length or 0) > uploads.MAX_UPLOAD_BYTES:
        raise UsageError(
            f"An upload is limited to {uploads.MAX_UPLOAD_BYTES // 2**20} MiB. "
            "Import larger files with `oloproof scores import FILE`."
        )
    request.max_content_length = uploads.MAX_UPLOAD_BYTES
    files = [(each.filename, each.stream) for each in request.files.getlist("files") if each.filename]
    return redirect(url_for("imports.preview", upload=uploads.stage(store(), files)), 303)


@page(blueprint, "/import/<upload>")
def preview(upload: str) -> Response:
    form = request.args
    try:
        found = _preview_of(upload, form)
    except NotFoundError:
        if wants_json():
            raise
        # Back, and the live refresh that an import sets off, both ask for a preview that has served its purpose.
        return redirect(url_for("imports.choose", gone=1), 303)
    if wants_json():
        return as_json(found)
    return render(
        "imports/preview.html",
        upload=upload,
        preview=found,
        form=form,
        roles=ROLES,
        code_pages=[(name, f"{script} ({name})") for name, script in CODE_PAGES.items()],
        ranged_roles=("criterion", "measure", *USAGE_ROLES),
    )


@blueprint.post("/import/<upload>")
def confirm(upload: str) -> Response:
    # Start-up does without the statistics that these bring.
    from workbench.actions.importing import import_report
    from workbench.actions.preparing import needs_preparing, start_preparing

    paths = uploads.files_of(store(), upload)
    try:
        report = import_report(store(), paths, _with_ranges(_options(request.form, paths), request.form))
    except UsageError:
        # The preview of these choices shows the same refusal, beside the fields that can mend it.
        return redirect(f"{request.script_root}{request.path}?{urlencode(list(request.form.items(multi=True)))}", 303)
    uploads.discard(store(), upload)
    if large := [each.run for each in report.imported if needs_preparing(store(), each.run)]:
        start_preparing(store().paths, *large)
    if len(report.imported) == 1:
        return redirect(url_for("run.show", name=report.imported[0].run.run_id), 303)
    return redirect(url_for("runs.index"), 303)


@blueprint.post("/import/<upload>/discard")
def discard(upload: str) -> Response:
    uploads.discard(store(), upload)
    return redirect(url_for("imports.choose"), 303)


def _preview_of(upload: str, form: MultiDict[str, str]) -> uploads.Preview:
    options, problem = _options(form, uploads.files_of(store(), upload)), None
    try:
        options = _with_ranges(options, form)
    except UsageError as error:
        problem = str(error)
    return uploads.preview_upload(store(), upload, options, problem)


def _options(form: MultiDict[str, str], paths: list[Path]) -> ImportOptions:
    roles = _filled_in(form, "as.")
    if unknown := set(roles.values()) - ROLES.keys():
        raise UsageError(f'A column cannot be read as "{min(unknown)}". Use one of: {", ".join(ROLES)}.')
    names = tuple(form.getlist("name"))
    chosen = _filled_in(form, "encoding.")
    if unknown := set(chosen.values()) - CODE_PAGES.keys():
        raise UsageError(f'"{min(unknown)}" is not one of the encodings offered: {", ".join(CODE_PAGES)}.')
    encodings = {path: Encoding(chosen.get(str(number)), "below") for number, path in enumerate(paths, 1)}
    judges = tuple(form.getlist("judge"))
    return ImportOptions(names=names if any(names) else (), judges=judges, roles=roles, encodings=encodings)


def _with_ranges(options: ImportOptions, form: MultiDict[str, str]) -> ImportOptions:
    return replace(options, ranges={name: parse_range(name, text) for name, text in _filled_in(form, "range.").items()})


def _filled_in(form: MultiDict[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): value for key, value in form.items() if key.startswith(prefix) and value.strip()}
