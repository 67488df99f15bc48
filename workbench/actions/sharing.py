"""Turning a stored run or a saved selection into the form in which it leaves the project."""

import secrets
from typing import get_args

from msgspec.structs import replace

from workbench import __version__
from workbench.actions.judges import standings
from workbench.analysis.evidence.allow_list import Disclosure, allowed_cases
from workbench.analysis.evidence.files import measurements_of
from workbench.analysis.evidence.headers import shared_header, shared_selection, shared_suite
from workbench.analysis.evidence.rederiving import in_our_words
from workbench.project.config import Egress
from workbench.records.bundles import Bundle, RunHeader, SharedRun
from workbench.records.errors import NotFoundError, StoreError, UsageError
from workbench.records.runs import Run, ended_if_silent
from workbench.records.selection import ID_PREFIX, Selection
from workbench.store.bundles import DamagedSelectionError, find_selection, stored_runs
from workbench.store.cases import all_cases, all_observations
from workbench.store.gates import newest_gate
from workbench.store.keys import project_key
from workbench.store.runs import find_run, read_values
from workbench.store.store import Store

EVERYTHING = Disclosure(frozenset(get_args(Egress.__value__)))


def find_subject(store: Store, name: str) -> Run | Selection:
    """A selection by its id, digest or folder, or else a run by any of its names."""
    if name.startswith((ID_PREFIX, "sha256:")):
        return find_selection(store.paths, name).selection
    try:
        return find_run(store, name)
    except NotFoundError as no_run:
        try:
            return find_selection(store.paths, name).selection
        except NotFoundError:
            raise no_run from None


def disclosure_for(store: Store, include_content: bool) -> Disclosure:
    """Of a file for someone else: all of the content, or none."""
    if include_content:
        return EVERYTHING
    try:
        return Disclosure(key=project_key(store))
    except StoreError:
        # A read-only project cannot keep a key. Its digests are then comparable within this file only.
        return Disclosure(key=secrets.token_bytes(32))


def bundle_of(store: Store, subject: Run | Selection, disclosure: Disclosure) -> Bundle:
    if isinstance(subject, Run):
        return Bundle([_shared_run(store, subject, disclosure)])
    selection = shared_selection(subject, disclosure)
    if selection.digest != subject.digest:
        raise DamagedSelectionError(
            f"{subject.id} holds something that `oloproof select` does not write: it was edited, or another version "
            "saved it. Save it again with `oloproof select FILE --save`."
        )
    runs = stored_runs(store, subject)
    for each in subject.candidates:
        went_on = each.name in runs and ended_if_silent(runs[each.name]).status != each.status
        if each.status == "RUNNING" or (each.status == "INTERRUPTED" and went_on):
            raise UsageError(
                f'The run of "{each.name}" had not ended when {subject.id} was made, so nobody could make it again. '
                "Select again once it has."
            )
    return Bundle([_shared_run(store, run, disclosure) for run in runs.values()], selection)


def header_of(store: Store, run: Run, disclosure: Disclosure) -> RunHeader:
    run = ended_if_silent(find_run(store, run.run_id))
    if run.status == "RUNNING":
        raise UsageError(f"{run.run_id} is still running. Share it when it has ended.")
    gate = newest_gate(store, run.run_id)
    if gate and gate.origin == "published" and gate.policy:
        gate = replace(gate, judges=standings(store, run, gate.policy))
    return shared_header(run, gate, disclosure)


def _shared_run(store: Store, run: Run, disclosure: Disclosure) -> SharedRun:
    header, values = header_of(store, run, disclosure), read_values(store, run)
    if run.provenance.workbench_version != __version__:
        header = in_our_words(header, values)
    cases = all_cases(store, run, bodies=disclosure.opens("raw_inputs"))
    observations = all_observations(store, run, bodies=disclosure.opens("raw_outputs") or disclosure.opens("artifacts"))
    measurements, shared_cases = measurements_of(allowed_cases(values, cases, observations, disclosure))
    suite = shared_suite(header.run.suite, shared_cases)
    return SharedRun(replace(header, run=replace(header.run, suite=suite)), measurements)
