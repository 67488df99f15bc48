"""Writing a bundle for someone else to verify."""

from pathlib import Path

from workbench.actions.sharing import bundle_of, disclosure_for, find_subject, runs_of
from workbench.analysis.evidence.files import files_of, manifest_in
from workbench.records.bundles import Manifest
from workbench.records.errors import NotFoundError
from workbench.records.selection import Selection
from workbench.store.exports import write_folder
from workbench.store.store import Store


def export(store: Store, name: str, folder: Path, *, include_content: bool = False) -> Manifest:
    subject = find_subject(store, name)
    if isinstance(subject, Selection):
        _require_runs(store, subject)
    disclosure = disclosure_for(store, include_content)
    files = files_of(bundle_of(store, subject, disclosure), disclosure.includes)
    write_folder(folder, files)
    return manifest_in(files)


def _require_runs(store: Store, selection: Selection) -> None:
    runs = runs_of(store, selection)
    for each in selection.candidates:
        if each.name not in runs:
            raise NotFoundError(
                f'This project no longer has {each.run_id}, the run of "{each.name}", so nobody could verify the '
                f"selection. `oloproof report {selection.id} --html FILE` needs no runs."
            )
