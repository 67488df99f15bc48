"""`evaluate()`: a run from a script, a notebook or a test, stored like any other."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.actions.preparing import prepare_pages
from workbench.actions.running import Observer, Request, Result, run_request
from workbench.analysis.outcomes import Outcome, case_outcomes, event_criteria
from workbench.analysis.sentences import explanation_text, run_answer
from workbench.engine.loading import DECLARED
from workbench.engine.outputs import NotJsonError, as_json
from workbench.engine.process import CTRL_C
from workbench.project.config import project_from
from workbench.project.dataset import Dataset, dataset_of, read_dataset, with_standard_keys
from workbench.project.policy import policy_from
from workbench.project.yamlfile import Section, read_yaml
from workbench.records.cases import Case, Observation
from workbench.records.errors import UsageError
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.runs import Run
from workbench.sdk.evaluators import Configured
from workbench.store.cases import CaseRecord, read_cases
from workbench.store.paths import Paths, find_project
from workbench.store.runs import read_values
from workbench.store.store import Store

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

CaseResult = CaseRecord
File = str | PathLike[str]
Settings = Mapping[str, Any]

_SETTINGS = ("metrics", "slices", "min_slice_support", "replicates", "concurrency", "budget", "pricing")


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    paths: Paths

    @property
    def metrics(self) -> dict[str, Metric]:
        return {each.metric: each for each in self.run.metrics}

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return self.gate.decisions if self.gate else ()

    def cases(self) -> list[CaseResult]:
        with Store(self.paths) as store:
            return list(read_cases(store, self.run, range(self.run.suite.size)))

    def failures(self) -> list[CaseResult]:
        """The cases that failed a criterion or could not be measured."""
        events = event_criteria(self.run, self.gate.policy.rules if self.gate and self.gate.policy else ())
        with Store(self.paths) as store:
            outcomes = case_outcomes(read_values(store, self.run), events)
            broken = (outcomes == Outcome.FAILED) | (outcomes == Outcome.ERRORED)
            return list(read_cases(store, self.run, broken.nonzero()[0]))

    def __repr__(self) -> str:
        return f"<Evaluation {self.run.run_id}: {run_answer(self.run, self.gate)}>"


def evaluate(
    *,
    system: Callable[[Any], Any] | Settings,
    dataset: File | Iterable[Settings],
    evaluators: Sequence[Configured | Callable[[Any], Any] | Settings],
    policy: File | Settings | None = None,
    directory: File | None = None,
    cache: bool = True,
    **settings: Any,
) -> Evaluation:
    """Run the system on the dataset, and store the run in the project at `directory`, or else the nearest one.

    Mappings and `settings` take the keys of the project file and of the policy.
    """
    evaluation = _carry_out(_request(system, dataset, evaluators, policy, settings), directory, cache, _Warner(), None)
    if evaluation.run.reason == CTRL_C:
        raise KeyboardInterrupt
    return evaluation


async def aevaluate(
    *,
    system: Callable[[Any], Any] | Settings,
    dataset: File | Iterable[Settings],
    evaluators: Sequence[Configured | Callable[[Any], Any] | Settings],
    policy: File | Settings | None = None,
    directory: File | None = None,
    cache: bool = True,
    **settings: Any,
) -> Evaluation:
    """As `evaluate`, with coroutines running on the caller's event loop."""
    import asyncio  # Slow to import, and every run loads this module.

    request, observer = _request(system, dataset, evaluators, policy, settings), _Warner()
    try:
        return await asyncio.to_thread(_carry_out, request, directory, cache, observer, asyncio.get_running_loop())
    finally:
        observer.abandon()


def assert_gate(evaluation: Evaluation) -> None:
    """Fail a test unless the release is allowed, saying why."""
    __tracebackhide__ = True
    if evaluation.gate is None:
        raise AssertionError("Nothing was gated. Give evaluate() a policy with a rule.")
    if evaluation.gate.exit_code:
        unsettled = (each for each in evaluation.decisions if each.state != State.PASS)
        lines = (f"{each.rule_id}: {explanation_text(each)}" for each in unsettled)
        raise AssertionError("\n".join([run_answer(evaluation.run, evaluation.gate), *lines]))


class _Warner(Observer):
    def __init__(self) -> None:
        self._abandoned = False
        self._cancel: Callable[[str], None] = lambda reason: None

    def note(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)

    def started(self, run: Run, cases: Sequence[Case], cancel: Callable[[str], None]) -> None:
        self._cancel = cancel

    def finished(self, observations: Sequence[Observation]) -> None:
        if self._abandoned:
            self._cancel("The task that awaited it was cancelled.")

    def abandon(self) -> None:
        self._abandoned = True


def _carry_out(
    request: Request, directory: File | None, cache: bool, observer: Observer, loop: AbstractEventLoop | None
) -> Evaluation:
    paths = find_project(Path(directory) if directory else None)
    with Store(paths) as store:
        result = run_request(store, request, observer, reuse=cache, loop=loop)
        prepare_pages(store, result.run)
    return Evaluation(result.run, result.gate, paths)


def _request(system: Any, dataset: Any, evaluators: Sequence[Any], policy: Any, settings: Settings) -> Request:
    Section(settings, "evaluate()").allow(_SETTINGS)
    parts = {"system": _system(system), "evaluators": list(map(_evaluator, evaluators))}
    for part in (parts["system"], *parts["evaluators"]):
        if isinstance(part.get("callable"), str):
            raise UsageError(f"evaluate(): import {part['callable']} and pass the function itself.")
    project = project_from(Section({**settings, **parts}, "evaluate()"))
    if policy is None:
        return Request(project, _dataset(dataset))
    written = Section(policy, "policy") if isinstance(policy, Mapping) else read_yaml(Path(policy))
    return Request(project, _dataset(dataset), policy_from(written), written)


def _system(system: Any) -> Any:
    if isinstance(system, Mapping):
        return dict(system)
    if "rag" in (declared := getattr(system, DECLARED, {})):
        return {"name": _name(system), **declared, "rag": {"object": system}}
    # The published engine's decorator, where that is the `oloproof` that the script imported.
    published = getattr(system, "__oloproof_system__", None)
    theirs = {key: value for key in ("name", "version", "timeout_s") if (value := getattr(published, key, None))}
    return {"name": _name(system), **theirs, **getattr(system, DECLARED, {}), "callable": system}


def _evaluator(evaluator: Any) -> Any:
    if isinstance(evaluator, Configured):
        return {"type": evaluator.type, **evaluator.options}
    if isinstance(evaluator, Mapping):
        return dict(evaluator)
    return {"type": "python", "criterion": _name(evaluator), **getattr(evaluator, DECLARED, {}), "callable": evaluator}


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _dataset(dataset: File | Iterable[Settings]) -> Dataset:
    if isinstance(dataset, str | PathLike):
        return read_dataset(Path(dataset))
    try:
        rows = as_json(list(dataset), "dataset")
    except NotJsonError as error:
        raise UsageError(f"{error} Convert it first.") from None
    if not all(isinstance(row, dict) for row in rows):
        raise UsageError('Each case of the dataset is a mapping. Write it like {"id": "a", "input": "..."}.')
    return dataset_of("cases", with_standard_keys(rows), lambda index: f"dataset[{index}]")
