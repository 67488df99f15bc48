"""Checking a bundle, with no project and nothing else at hand."""

import secrets
from pathlib import Path

from msgspec import Struct

from workbench import __version__
from workbench.actions.exporting import bundle_files
from workbench.actions.opening import open_project
from workbench.analysis.evidence.allow_list import Disclosure
from workbench.analysis.evidence.files import MANIFEST, header_path, manifest_in
from workbench.analysis.evidence.provenance import LIMIT
from workbench.analysis.evidence.rederiving import Findings, rederive
from workbench.analysis.figures import counted, listed
from workbench.records.bundles import Files, MismatchError, OtherWordingError
from workbench.records.errors import UsageError
from workbench.records.selection import SELECTION_FILE
from workbench.store.bundles import DamagedSelectionError, find_selection
from workbench.store.exports import read_folder
from workbench.store.paths import Paths


class Verification(Struct, frozen=True, kw_only=True):
    result: str
    """`verified`; `partly_verified`, when nothing differs but not all could be recomputed; `other_version`,
    when only sentences differ and another version wrote them; or `differs`."""
    exit_code: int
    answer: str
    difference: str | None = None
    id: str | None = None
    digest: str | None = None
    conclusion: str | None = None
    """The bundle's own answer."""
    not_recomputed: list[str] = []
    reported: list[str] = []
    proves: str | None = None


def verify(folder: Path) -> Verification:
    """Of a bundle; or of a selection that is saved in a project, against that project's runs."""
    project, files = _project_around(folder.resolve()), {}
    try:
        files = _saved_files(project, folder.resolve().name) if project else _bundle_files(folder)
        found = rederive(files)
    except OtherWordingError as error:
        answer = "Not verified in full: another version wrote its sentences."
        return Verification(result="other_version", exit_code=2, answer=answer, difference=str(error))
    except (MismatchError, DamagedSelectionError) as error:
        answer = f"Not verified: something differs.{_other_version(files)}"
        return Verification(result="differs", exit_code=1, answer=answer, difference=str(error))
    return Verification(
        result="partly_verified" if found.findings.not_recomputed else "verified",
        exit_code=0,
        answer=_answer(found.findings, found.selection is not None),
        id=found.manifest.id,
        digest=None if project else found.manifest.digest,
        conclusion=(found.selection or found.runs[0].header).answer,
        not_recomputed=found.findings.not_recomputed,
        reported=found.findings.reported,
        proves=LIMIT,
    )


def _project_around(folder: Path) -> Path | None:
    """The project in which `select --save` wrote this folder, if it did."""
    root = folder.parent.parent.parent
    saved = folder.parent == Paths(root).bundles and (folder / SELECTION_FILE).is_file()
    return root if saved and not (folder / MANIFEST).exists() else None


def _saved_files(project: Path, name: str) -> Files:
    with open_project(Paths(project)) as store:
        return bundle_files(store, find_selection(store.paths, name).selection, Disclosure(key=secrets.token_bytes(32)))


def _bundle_files(folder: Path) -> Files:
    if (folder / MANIFEST).is_file() or any(folder.glob(header_path("*"))):
        return read_folder(folder)
    if (folder / SELECTION_FILE).is_file():
        cause = "a saved selection, away from its project and its runs' measurements"
        remedy = f"Write a bundle with `oloproof export {folder.resolve().name} --output DIR`, and verify that."
    elif (folder / "run.json").is_file():
        cause, remedy = "an export of the published engine", f"Read it with `oloproof scores import {folder}`."
    elif folder.is_dir():
        cause, remedy = f"a folder with no {MANIFEST}", "Name a folder that `oloproof export` wrote."
    else:
        raise UsageError(
            f"There is no folder {folder}. Name one that `oloproof export` wrote, or a saved selection's, such as "
            ".oloproof/bundles/ID."
        )
    raise UsageError(f"{folder} is no bundle: it is {cause}. {remedy}")


def _answer(findings: Findings, selection: bool) -> str:
    counts = [counted(findings.metrics, "metric"), counted(findings.decisions, "decision")]
    parts = listed([*counts, "the selection"] if selection else counts)
    cases = counted(findings.cases, "case") + (f" in {counted(findings.runs, 'run')}" if selection else "")
    if findings.not_recomputed:
        return f"Partly verified: {parts} follow from the measurements of {cases}. The rest could not be recomputed."
    if not (findings.metrics or findings.decisions or selection):
        return f"Verified: the measurements of {cases} are intact. The bundle draws no conclusion from them."
    return f"Verified: {parts} follow from the measurements of {cases}."


def _other_version(files: Files) -> str:
    try:
        version = manifest_in(files).workbench_version
    except MismatchError:
        return ""
    return "" if version == __version__ else f" It says that version {version} wrote it, and this is {__version__}."
