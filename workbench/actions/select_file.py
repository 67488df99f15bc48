"""A select.yaml, followed: its candidates are found, imported or run, and then chosen among."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from workbench.actions.gating import gate_run
from workbench.actions.judges import standings
from workbench.actions.selecting import check_candidates, select_runs
from workbench.analysis.figures import listed
from workbench.analysis.selection.checks import check_names, check_policy, is_complete
from workbench.project.selection import Entry, SelectFile
from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.metrics import SOURCE_UNITS
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.records.values import OK, same_arrays
from workbench.store.gates import newest_gate
from workbench.store.runs import find_run, list_runs, read_values, run_ids, running_runs
from workbench.store.store import Store


class Runner(NamedTuple):
    """What runs a user's code. The command line hands it in, so that no page can reach it."""

    check: Callable[[Entry], Run]
    """The header that the project file's run would have. It runs nothing."""
    run: Callable[[Entry, Policy], str]
    """The id of its run, however that ended."""


def select_from_file(store: Store, file: SelectFile, policy: Policy, runner: Runner) -> Selection:
    """No candidate is run until all of them are known to be comparable."""
    check_policy(policy)
    check_names([entry.name for entry in file.entries])
    runs = {entry.name: _header(store, entry, runner) for entry in file.entries if entry.kind != "results"}
    runs |= _imported(store, [entry for entry in file.entries if entry.kind == "results"])
    runs = {entry.name: runs[entry.name] for entry in file.entries}
    planned = [runs[entry.name] for entry in file.entries if entry.kind == "project"]
    with _placed(file.source):
        check_candidates(runs, policy, file.objective, _known_only_when_run(planned))
    for entry in file.entries:
        if entry.kind == "project":
            runs[entry.name] = _run(store, entry, runs[entry.name], policy, runner)
        if entry.kind != "run":
            _gate(store, runs[entry.name], policy)
    with _placed(file.source):
        return select_runs(store, runs, policy, file.objective)


@contextmanager
def _placed(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise type(error)(f"{place}: {error}") from None


def _header(store: Store, entry: Entry, runner: Runner) -> Run:
    if entry.kind == "project":
        return replace(runner.check(entry), status="DECIDED", completeness="COMPLETE")
    with _placed(entry.place):
        return find_run(store, entry.written)


def _known_only_when_run(planned: Sequence[Run]) -> set[str]:
    """The metrics that read a Python evaluator, whose version and kind of value are in code that is not yet loaded."""
    coded = {each.criterion for run in planned for each in run.evaluators if each.type == "python"}
    return {spec.id for run in planned for spec in run.specs if coded.intersection(spec.criteria)}


def _run(store: Store, entry: Entry, planned: Run, policy: Policy, runner: Runner) -> Run:
    """A candidate that kills its process is not evaluated, like any other unfinished one, and the rest go on."""
    earlier = set(run_ids(store))
    try:
        return _first_alike(store, find_run(store, runner.run(entry, policy)))
    except UsageError:
        raise
    except WorkbenchError:
        left = [run for run in running_runs(store) if run.run_id not in earlier and run.status == "INTERRUPTED"]
        for run in left:
            if (run.system.name, run.suite.digest) == (planned.system.name, planned.suite.digest):
                return run
        raise


def _first_alike(store: Store, run: Run) -> Run:
    """Cases that errored are tried again. If that changed nothing, the earlier run and its selection stand."""

    def settings(each: Run) -> object:
        return each.origin, each.system, each.suite, each.evaluators, each.specs, each.repeats

    def numbers(each: Run) -> list[np.ndarray]:
        values = read_values(store, each)
        usage = [np.where(values.status() == OK, values.array(name), np.nan) for name in SOURCE_UNITS]
        return [values.status(), *usage, *values.criterion_arrays(), values.array("cost_usd")]

    alike = [each for each in list_runs(store) if is_complete(each) and settings(each) == settings(run)]
    if len(alike) < 2 or not is_complete(run):
        return run
    wanted = numbers(run)
    return next(each for each in reversed(alike) if same_arrays(numbers(each), wanted))


def _imported(store: Store, entries: Sequence[Entry]) -> dict[str, Run]:
    """Together, so that they share the union of their cases."""
    if not entries:
        return {}
    # The readers of other tools' files are slow to load, and most selections name stored runs.
    from workbench.actions.importing import ImportOptions, import_files

    options = ImportOptions(encodings={entry.path: entry.encoding for entry in entries})
    runs = import_files(store, [entry.path for entry in entries], options)
    if len(runs) != len(entries):
        found = listed([f"{run.system.name} ({run.run_id})" for run in runs])
        raise UsageError(
            f"{entries[0].place}: a results file holds several systems, and a candidate is one. "
            f"They are now stored, so give their run ids in place of the files: {found}."
        )
    return {entry.name: run for entry, run in zip(entries, runs, strict=True)}


def _gate(store: Store, run: Run, policy: Policy) -> None:
    """A workspace keeps a selection only if its runs were decided under its policy, with the same judges' standings."""
    gate = newest_gate(store, run.run_id)
    if is_complete(run) and (gate is None or (gate.policy, gate.judges) != (policy, standings(store, run, policy))):
        gate_run(store, run, policy)
