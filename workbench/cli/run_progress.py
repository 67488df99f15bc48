"""`oloproof run` for people: a progress bar, then the answer."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from workbench.actions.running import Observer, Result
from workbench.analysis.figures import counted
from workbench.analysis.sentences import run_answer
from workbench.cli.output import console, report_error, say, warn
from workbench.cli.run_problems import Problems
from workbench.cli.verdicts import print_decisions, print_metrics
from workbench.records.cases import Case, Observation
from workbench.records.digests import short_run_id
from workbench.records.errors import WorkbenchError
from workbench.records.runs import Run

if TYPE_CHECKING:
    from rich.progress import Progress


class Terminal(Observer):
    def __init__(self) -> None:
        self._problems = Problems()
        self._bar = _progress_bar() if sys.stderr.isatty() else None

    def note(self, text: str) -> None:
        warn(text)

    def started(self, run: Run, cases: Sequence[Case], cancel: Callable[[str], None]) -> None:
        if self._bar:
            self._task = self._bar.add_task("", total=run.suite.size * run.repeats)
            self._bar.start()

    def finished(self, observations: Sequence[Observation]) -> None:
        self._problems.add(observations)
        # Redrawn only as cases finish, so that it leaves a debugger's prompt alone.
        if self._bar and observations:
            errors = counted(self._problems.system_errors, "error") if self._problems.system_errors else ""
            self._bar.update(self._task, advance=len(observations), description=errors, refresh=True)

    def ended(self, result: Result) -> None:
        self._stop_bar()
        run, gate = result.run, result.gate
        say(run_answer(run, gate), "bold")
        if run.reason:
            say(run.reason)
        say(f"{run.system.label}, {run.run_id}", "dim")
        decisions = gate.decisions if gate else ()
        if decisions:
            say()
            print_decisions(decisions)
        decided = {each.metric for each in decisions if each.kind != "observed_count"}
        if others := [each for each in run.metrics if each.metric not in decided]:
            say()
            print_metrics(others)
        self._print_problems()
        say()
        say(_reuse_text(run), "dim")
        say(f"Look closer with `oloproof inspect {short_run_id(run.run_id)} --failures` or `oloproof ui`.", "dim")
        if gate:
            say(f"{gate.release_action} (exit {gate.exit_code})")

    def failed(self, error: WorkbenchError | OSError) -> int:
        self._stop_bar()
        return report_error(error, as_json=False)

    def _stop_bar(self) -> None:
        if self._bar:
            self._bar.stop()

    def _print_problems(self) -> None:
        if lines := self._problems.commonest():
            say()
            say("What went wrong most often:")
            for line in lines:
                say(f"  {line}")


def _progress_bar() -> Progress:
    # Slow to import, and a log never needs it.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
        console=console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    )


def _reuse_text(run: Run) -> str:
    cache = run.cache
    text = f"Answers: {cache.execution_misses:,} new, {cache.execution_hits:,} reused."
    if cache.retrieval_hits or cache.retrieval_misses:
        text += f" Retrievals: {cache.retrieval_misses:,} new, {cache.retrieval_hits:,} reused."
    if cache.judgment_hits or cache.judgment_misses:
        text += f" Judges' verdicts: {cache.judgment_misses:,} new, {cache.judgment_hits:,} reused."
    return text
