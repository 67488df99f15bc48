"""`oloproof diagnose --intervention`: the part of the command that runs the user's code."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from workbench.actions.diagnosing import diagnose_run
from workbench.actions.intervening import Change, intervene
from workbench.actions.running import Observer, read_request
from workbench.analysis.factors.interventions import table_of
from workbench.analysis.figures import counted
from workbench.cli.factors import print_intervention
from workbench.cli.opening import open_store
from workbench.cli.output import print_json, say, warn
from workbench.cli.run_problems import Problems
from workbench.engine.process import take_stdout
from workbench.project.config import PROJECT_FILE
from workbench.records.cases import Case, Observation
from workbench.records.runs import Run
from workbench.store.runs import find_run


def experiment(name: str, criterion: str, change: Change, config: Path | None, *, control: bool, as_json: bool) -> None:
    observer = _Narrator()
    with open_store(config) as store:
        run = find_run(store, name)
        request = read_request(config or store.paths.root / PROJECT_FILE, gated=False)
        with _printing_to_stderr() if as_json else nullcontext():
            reports = intervene(store, request, run, criterion, change, control=control, observer=observer)
        for line in observer.problems.commonest():
            warn(line)
        if as_json:
            print_json(diagnose_run(store, run, criterion).document())
        else:
            for report in reports:
                print_intervention(table_of(report))
            say("\nThe Diagnosis page of `oloproof ui` lists the cases behind each count.", "dim")


class _Narrator(Observer):
    def __init__(self) -> None:
        self.problems = Problems()

    def started(self, run: Run, cases: Sequence[Case], cancel: Callable[[str], None]) -> None:
        change = run.system.config["intervention"].replace("gold_", "gold ")
        warn(f"Running {counted(len(cases), 'failed case')} again: {change}.")

    def finished(self, observations: Sequence[Observation]) -> None:
        self.problems.add(observations)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    with take_stdout() as ours:
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(ours.fileno(), 1)
