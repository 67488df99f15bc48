"""Making runs of other tools' results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from workbench.actions.gating import conclude_run, gate_run, load_policy
from workbench.actions.import_reading import Reading, readings_of
from workbench.actions.preparing import prepare_pages
from workbench.records.errors import UsageError
from workbench.records.gates import Gate
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.sources.results.assembly import Draft, read_drafts
from workbench.sources.results.options import ImportOptions
from workbench.store.gates import newest_gate
from workbench.store.keys import own_run_id
from workbench.store.runs import find_run, run_ids
from workbench.store.store import Store

__all__ = ["ImportOptions", "ImportReport", "Imported", "import_files", "import_report"]

type Progress = Callable[[int, int], None]
"""Is told the rows stored so far, and all the rows."""


@dataclass(frozen=True)
class Imported:
    run: Run
    gate: Gate | None
    new: bool


@dataclass(frozen=True)
class ImportReport:
    imported: list[Imported]
    readings: list[Reading]
    notes: list[str]

    def document(self) -> dict[str, object]:
        runs = [
            {
                "run_id": each.run.run_id,
                "system": each.run.system.name,
                "file": each.run.provenance.source_file,
                "new": each.new,
                "metrics": each.run.metrics,
                "verdict": each.gate,
            }
            for each in self.imported
        ]
        return {"runs": runs, "files": self.readings, "notes": self.notes}


def import_files(store: Store, paths: Sequence[Path], options: ImportOptions | None = None) -> list[Run]:
    """A run for each system, in the order of the files. `provenance.source_file` names each one's file."""
    runs = [each.run for each in import_report(store, paths, options or ImportOptions()).imported]
    for run in runs:
        prepare_pages(store, run)
    return runs


def import_report(
    store: Store,
    paths: Sequence[Path],
    options: ImportOptions,
    policy_file: Path | None = None,
    progress: Progress = lambda done, total: None,
) -> ImportReport:
    """All the files are stored, or none is."""
    drafts = read_drafts(paths, options)
    notes: list[str] = []
    policies = [_policy(store, policy_file, draft.run, notes) for draft in drafts]
    done, total = 0, sum(draft.rows for draft in drafts)

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        progress(done, total)

    with store.writer.transaction():
        drafts = [_under_own_id(store, draft) for draft in drafts]
        stored = set(run_ids(store))
        imported = [
            _recall(store, draft.run.run_id, policy)
            if draft.run.run_id in stored
            else _add(store, draft, policy, advance)
            for draft, policy in zip(drafts, policies, strict=True)
        ]
    return ImportReport(imported, readings_of(drafts), list(dict.fromkeys(notes)))


def _under_own_id(store: Store, draft: Draft) -> Draft:
    return replace(draft, run=structs.replace(draft.run, run_id=own_run_id(store, draft.run.run_id)))


def _policy(store: Store, policy_file: Path | None, run: Run, notes: list[str]) -> Policy | None:
    """The project's own policy may be about other metrics. One that is named must apply."""
    try:
        return load_policy(store, policy_file, run)
    except UsageError as error:
        if policy_file:
            raise
        notes.append(f"Imported without a gate, since the project's policy does not apply: {error}")
        return None


def _add(store: Store, draft: Draft, policy: Policy | None, advance: Callable[[int], None]) -> Imported:
    store.writer.put_suite(draft.run.suite, draft.cases)
    store.writer.put_run(draft.run)
    for batch in draft.batches():
        store.writer.add_observations(draft.run, batch)
        advance(len(batch))
    _, gate = conclude_run(store, draft.run, policy)
    return Imported(find_run(store, draft.run.run_id), gate, new=True)


def _recall(store: Store, run_id: str, policy: Policy | None) -> Imported:
    run, gate = find_run(store, run_id), newest_gate(store, run_id)
    if not (policy and policy.run_rules):
        return Imported(run, None, new=False)
    return Imported(run, gate if gate and gate.policy == policy else gate_run(store, run, policy), new=False)
