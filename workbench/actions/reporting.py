"""What a report shows. Without content it is made of what the allow-list lets leave, and nothing else."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.actions.sharing import disclosure_for, find_subject, header_of
from workbench.analysis.evidence.allow_list import Disclosure
from workbench.analysis.evidence.headers import shared_selection
from workbench.analysis.evidence.provenance import RunEvidence, evidence_of
from workbench.analysis.outcomes import Outcome, case_outcomes, count_outcomes, event_criteria
from workbench.records.bundles import RunHeader
from workbench.records.errors import UsageError
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.store.bundles import stored_runs
from workbench.store.cases import CaseRecord, read_cases
from workbench.store.exports import write_file
from workbench.store.runs import read_values
from workbench.store.store import Store

MAX_CASES = 1000
"""Of each run, the failures first. A browser labours under more; a bundle holds them all."""


@dataclass(frozen=True)
class ReportedRun:
    name: str
    header: RunHeader
    evidence: RunEvidence
    outcomes: dict[str, int]
    cases: list[tuple[str, CaseRecord]]
    """Each with its outcome."""


@dataclass(frozen=True)
class Report:
    id: str
    runs: list[ReportedRun]
    selection: Selection | None
    has_content: bool


def report_of(store: Store, name: str, *, include_content: bool = False) -> Report:
    subject, disclosure = find_subject(store, name), disclosure_for(store, include_content)
    if isinstance(subject, Run):
        reported = _reported(store, subject.system.name, subject, disclosure, None)
        return Report(subject.run_id, [reported], None, include_content)
    ended = {name: run for name, run in stored_runs(store, subject).items() if run.status != "RUNNING"}
    runs = [_reported(store, name, run, disclosure, subject) for name, run in ended.items()]
    return Report(subject.id, runs, shared_selection(subject, disclosure), include_content)


def save_report(file: Path, page: str) -> None:
    """It replaces an HTML file, and no other."""
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{file} exists, and is not an HTML file. Name another, such as report.html.")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_file(file, page.encode(errors="replace"))


def _reported(store: Store, name: str, run: Run, disclosure: Disclosure, selection: Selection | None) -> ReportedRun:
    header = header_of(store, run, disclosure)
    rules = selection.policy.rules if selection else header.gate.decisions if header.gate else ()
    outcomes = case_outcomes(read_values(store, run), event_criteria(run, rules))
    shown = np.argsort(~outcomes, kind="stable")[: MAX_CASES if disclosure.includes else 0]
    cases = [(Outcome(outcomes[each.position]).name.lower(), each) for each in read_cases(store, run, shown)]
    return ReportedRun(name, header, evidence_of(header.run, header.gate), count_outcomes(outcomes), cases)
