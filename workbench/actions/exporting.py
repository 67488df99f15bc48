"""Writing a bundle for someone else to verify."""

from pathlib import Path

from workbench.actions.sharing import bundle_of, disclosure_for, find_subject
from workbench.analysis.evidence.allow_list import Disclosure
from workbench.analysis.evidence.files import files_of, manifest_in
from workbench.records.bundles import Files, Manifest
from workbench.records.errors import NotFoundError
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.store.bundles import stored_runs
from workbench.store.exports import write_folder
from workbench.store.store import Store


def export(store: Store, name: str, folder: Path, *, include_content: bool = False) -> Manifest:
    files = bundle_files(store, find_subject(store, name), disclosure_for(store, include_content))
    write_folder(folder, files)
    return manifest_in(files)


def bundle_files(store: Store, subject: Run | Selection, disclosure: Disclosure) -> Files:
    if isinstance(subject, Selection):
        _require_runs(store, subject)
    return files_of(bundle_of(store, subject, disclosure), disclosure.includes)


def _require_runs(store: Store, selection: Selection) -> None:
    runs = stored_runs(store, selection)
    for each in selection.candidates:
        if each.name not in runs:
            raise NotFoundError(
                f'This project no longer has {each.run_id}, the run of "{each.name}", so nobody could verify the '
                f"selection. `oloproof report {selection.id} --html FILE` needs no runs."
            )
