"""Running a project: check it, call the system, judge the answers and decide the release."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.actions.gating import conclude_run
from workbench.analysis.decisions import INCOMPLETE
from workbench.analysis.specs import possible_specs
from workbench.engine.loading import Loader, loading
from workbench.engine.plan import Plan, make_plan
from workbench.engine.process import cancelling_on_signals, long_lived
from workbench.engine.provenance import provenance_of
from workbench.engine.runner import Runner
from workbench.project.config import Project, read_project
from workbench.project.dataset import Dataset, read_dataset
from workbench.project.policy import check_rules, policy_beside, policy_from
from workbench.project.yamlfile import Section, read_yaml
from workbench.records.cases import Case, Observation
from workbench.records.gates import Gate
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.records.values import ERROR
from workbench.store.cache import salt
from workbench.store.gates import newest_gate
from workbench.store.runs import find_run, list_runs, read_values
from workbench.store.store import Store

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class Observer:
    """Hears of a run as it goes. This one says nothing."""

    def note(self, text: str) -> None: ...

    def started(self, run: Run, cases: Sequence[Case], cancel: Callable[[str], None]) -> None: ...

    def finished(self, observations: Sequence[Observation]) -> None:
        """These are stored, with all their measurements."""

    def concluding(self) -> None:
        """No more will finish."""


@dataclass(frozen=True)
class Request:
    project: Project
    dataset: Dataset
    policy: Policy | None = None
    written_policy: Section | None = None
    """The policy's file, for the lines of its rules."""
    project_file: Path | None = None
    """None when the project was put together in Python."""


@dataclass(frozen=True)
class Result:
    run: Run
    gate: Gate | None

    @property
    def exit_code(self) -> int:
        if self.gate:
            return self.gate.exit_code
        return 0 if self.run.completeness == "COMPLETE" else INCOMPLETE


def read_request(project_file: Path, policy_file: Path | None = None, *, gated: bool = True) -> Request:
    """The project and its dataset, under the policy named or else the one beside the project file."""
    project_file = project_file.absolute().parent.resolve() / project_file.name
    project = read_project(project_file)
    if gated and not policy_file:
        policy_file = policy_beside(project_file)
    written = read_yaml(policy_file) if policy_file else None
    policy = policy_from(written) if written else None
    with long_lived():
        dataset = read_dataset(project.section.file("dataset"), project.section.encoding("dataset"))
    return Request(project, dataset, policy, written, project_file)


def check_project(project_file: Path) -> Run:
    """The header that a run would have, but for its digests. None of the user's code is run, and nothing is stored."""
    request = read_request(project_file, gated=False)
    return make_plan(request.project, request.dataset, None).run


def run_request(
    store: Store,
    request: Request,
    observer: Observer | None = None,
    *,
    reuse: bool = True,
    once: bool = False,
    loop: AbstractEventLoop | None = None,
) -> Result:
    """With `once`, an earlier run that this one would only repeat is returned in its place."""
    observer = observer or Observer()
    with loaded_plan(store, request) as (plan, _):
        _check_policy(request, plan, observer)
        runner = Runner(store, plan, reuse=reuse, loop=loop)
        if once and (earlier := _repeated_run(store, runner)):
            return Result(earlier, newest_gate(store, earlier.run_id))
        return carry_out(store, plan, runner, observer, request.policy)


@contextmanager
def loaded_plan(store: Store, request: Request) -> Iterator[tuple[Plan, Loader]]:
    """The plan can be carried out for as long as this lasts, since the user's code is loaded and watched."""
    folder = request.project.section.folder
    provenance = provenance_of(folder, request.project_file)
    try:
        with loading(folder, salt(store), enter=request.project_file is not None) as loader:
            plan = make_plan(request.project, request.dataset, loader)
            yield replace(plan, run=replace(plan.run, provenance=provenance)), loader
    finally:
        gc.unfreeze()


def carry_out(store: Store, plan: Plan, runner: Runner, observer: Observer, policy: Policy | None = None) -> Result:
    """Store the run from start to end."""
    with store.running(plan.run.run_id), cancelling_on_signals(runner.cancel):
        with store.writer.transaction():
            store.writer.put_suite(plan.run.suite, plan.dataset.cases)
            store.writer.put_run(runner.header())
        observer.started(plan.run, plan.dataset.cases, runner.cancel)
        run = runner.run(observer.finished)
        observer.concluding()
        _, gate = conclude_run(store, run, policy)
    for note in runner.notes():
        observer.note(note)
    return Result(find_run(store, run.run_id), gate)


def _check_policy(request: Request, plan: Plan, observer: Observer) -> None:
    policy = request.policy
    if policy:
        check_rules(policy, possible_specs(plan.run.specs), request.written_policy)
    for note in plan.notes:
        observer.note(note)
    if policy and policy.early_stopping:
        observer.note("The policy asks for early stopping, which the workbench does not do: every case will run.")
    if policy and all(rule.compares for rule in policy.rules):
        observer.note("Every rule of the policy compares two runs, so this run is not gated. Use `oloproof compare`.")


def _repeated_run(store: Store, runner: Runner) -> Run | None:
    if not runner.needs_no_call():
        return None
    planned = runner.header()
    for run in list_runs(store):
        if run.origin != "engine" or run.system.digest != planned.system.digest:
            continue
        if run.completeness == "COMPLETE" and _settings(run) == _settings(planned) and not _judge_erred(store, run):
            return run
        # Older runs may hold answers that this one has replaced.
        if run.cache.execution_misses or run.cache.judgment_misses:
            break
    return None


def _settings(run: Run) -> object:
    evaluators = [each.digest for each in run.evaluators]
    return run.suite, evaluators, {*possible_specs(run.specs)}, run.repeats, run.slices, run.min_slice_support


def _judge_erred(store: Store, run: Run) -> bool:
    values = read_values(store, run)
    return any((values.state(each.criterion) == ERROR).any() for each in run.evaluators if each.judge)
