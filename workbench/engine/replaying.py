"""Plans for running a staged system's failed cases again, with one thing changed or with nothing."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.evaluators.registry import Criterion
from workbench.engine.loading import Loader, accepts
from workbench.engine.plan import Plan
from workbench.engine.systems.stages import Replay, Stages
from workbench.project.dataset import Dataset
from workbench.project.yamlfile import Section
from workbench.records.artifacts import Passage
from workbench.records.cases import Case, Observation
from workbench.records.digests import new_run_id
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json
from workbench.records.runs import Run
from workbench.records.suites import suite_of


class Change(Struct, frozen=True):
    kind: str
    """gold_context, top_k, reranker, or control for no change."""
    value: Any = None
    """The new top_k, or the reranker as `module:function`."""

    @property
    def params(self) -> dict[str, Json]:
        return {} if self.value is None else {self.kind: self.value}


def gold_context(case: Case) -> list[Passage]:
    """Empty for a case that has none."""
    written = case.expected.get("gold_context") if isinstance(case.expected, dict) else None
    try:
        passages = msgspec.convert(written or [], list[Passage])
        if any(each.text is None for each in passages):
            raise msgspec.ValidationError("a passage has no text")
    except msgspec.ValidationError as error:
        raise UsageError(
            f'In case "{case.id}", expected.gold_context is malformed ({error}). '
            'Write it like [{"doc_id": "a", "text": "..."}], and run the project again.'
        ) from None
    return passages


class Replayer:
    def __init__(
        self,
        plan: Plan,
        loader: Loader,
        parent: Run,
        criterion: str,
        cases: Sequence[Case],
        earlier: Mapping[str, Sequence[Observation]],
    ) -> None:
        """`earlier` holds the parent's observations by case id, one for each repeat."""
        assert plan.target.stages
        self._stages, self._loader = plan.target.stages, loader
        self._replay = Replay(lambda case, repeat: earlier[case.id][repeat])
        record, check = next((each.record, each.check) for each in plan.criteria if each.record.criterion == criterion)
        suite = suite_of(parent.suite.name, cases)
        self._plan = replace(
            plan,
            run=replace(
                plan.run,
                suite=suite,
                evaluators=(record,),
                specs=tuple(each for each in plan.run.specs if each.id == criterion),
                slices=(),
                parent_run_id=parent.run_id,
            ),
            dataset=Dataset(suite, list(cases)),
            # Were a second verdict on a failed case reused, later runs would look better than they are.
            criteria=[Criterion(record, replace(check, cache_on=None))],
        )

    def plan(self, change: Change) -> Plan:
        plan = self._plan
        settings = plan.target.settings | change.params | {"intervention": change.kind}
        system = replace(plan.run.system, config=plan.run.system.config | settings)
        return replace(
            plan,
            run=replace(plan.run, run_id=new_run_id(), created_at=datetime.now(UTC), system=system),
            target=replace(plan.target, stages=self._changed(change), settings=settings, reads=attrgetter("id")),
        )

    def _changed(self, change: Change) -> Stages:
        settings, replay = self._stages.settings, self._replay
        if change.kind == "gold_context":
            replay = replace(replay, gold=gold_context)
        elif change.kind == "reranker":
            replay = replace(replay, rerank=self._reranker(change.value))
        elif change.kind == "top_k":
            if change.value > settings.depth:
                raise UsageError(
                    f"--top-k is {change.value}, but the run retrieved only {settings.depth} passages a case. "
                    "Give less, or raise depth and run the project again."
                )
            if change.value == settings.top_k:
                raise UsageError(f"The run's top_k is already {change.value}. Give --top-k another.")
            settings = replace(settings, top_k=change.value)
        return replace(self._stages, settings=settings, replay=replay)

    def _reranker(self, name: str) -> Callable[[Json, list[Passage]], object]:
        section = Section({"reranker": name}, "--reranker")
        function: Callable[[Json, list[Passage]], object] = self._loader.attribute(section, "reranker")[0]
        if not accepts(function, 2):
            raise section.error(f"{name} must be a function of the input and the passages.")
        return function
