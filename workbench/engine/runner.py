"""Carrying out a plan. One thread feeds the workers and stores what they finish, several times a second."""

import os
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.engine.awaiting import Awaiter
from workbench.engine.budget import UNREPORTED, Meter
from workbench.engine.executing import Executions
from workbench.engine.faults import Faults
from workbench.engine.measuring import Judgments
from workbench.engine.plan import Plan
from workbench.engine.reuse import Reusable
from workbench.engine.secrets import fit_to_store
from workbench.engine.staging import StagedExecutions
from workbench.engine.workers import Workers
from workbench.project.config import Budget
from workbench.records.cases import Observation
from workbench.records.digests import digest
from workbench.records.runs import CacheCounts, Run
from workbench.store.store import Store

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_TICK_S = 0.1
_BATCH = 4096
"""The most that is under way at once, and so the most that a crash can lose."""


class Runner:
    def __init__(self, store: Store, plan: Plan, *, reuse: bool = True, loop: AbstractEventLoop | None = None) -> None:
        """Coroutines run on `loop`, which another thread is running, or else on one of ours."""
        self._store, self._run, self._settings = store, plan.run, plan.target.settings
        self._cancelled: str | None = None
        self._wake = threading.Event()
        self._awaiter = Awaiter(loop)
        project, cases, root = plan.project, plan.dataset.cases, plan.project.section.folder
        self._meter = None if project.budget == Budget() else Meter(project.budget, plan.has_model_judge)
        faults = Faults(root)
        # Equal files in two folders may still act differently, so one folder's results do not serve another's.
        folder = os.path.relpath(root, store.paths.root) if root.drive == store.paths.root.drive else str(root)
        identity = digest("system", [plan.run.system.digest, plan.target.footprint and folder])
        stages = plan.target.stages
        self._executions = (partial(StagedExecutions, stages) if stages else Executions)(
            store,
            plan.target,
            cases,
            plan.run.repeats,
            reusable=Reusable(store, identity, plan.target.footprint, read=reuse),
            workers=Workers(project.concurrency.system, self._awaiter, self._wake),
            meter=self._meter,
            faults=faults,
        )
        self._judgments = Judgments(
            store,
            plan.criteria,
            cases,
            plan.run.repeats,
            reuse=reuse,
            workers=Workers(project.concurrency.judge, self._awaiter, self._wake),
            meter=self._meter,
            faults=faults,
        )

    def header(self) -> Run:
        """The run as it stands."""
        executions, judgments = self._executions, self._judgments
        code = executions.reusable.digest()
        counts = executions.hits, executions.misses, judgments.hits, judgments.misses
        return replace(
            self._run,
            system=replace(
                self._run.system, digest=digest("system", [code, self._settings]) if self._settings else code
            ),
            evaluators=judgments.evaluators(),
            cache=CacheCounts(*counts, executions.retrieval_hits, executions.retrieval_misses),
        )

    def notes(self) -> list[str]:
        """What the user should hear once it has run."""
        return [UNREPORTED] if self._meter and self._meter.passed_over else []

    def needs_no_call(self) -> bool:
        return self._executions.is_all_known()

    def cancel(self, reason: str) -> None:
        """Safe in a signal handler or another thread."""
        self._cancelled = reason

    def run(self, on_finished: Callable[[Sequence[Observation]], None]) -> Run:
        """Store the observations of a run whose header is stored, and return its header with how it ended."""
        try:
            stopped = self._until_done(on_finished)
        finally:
            self._close()
        fatal = self._judgments.fatal
        reason = fatal or stopped or (self._meter.refusal if self._meter else None)
        return replace(
            self.header(),
            status="RUN_ERROR" if fatal else "CANCELLED" if reason else "DECIDED",
            completeness="PARTIAL" if reason else "COMPLETE",
            reason=reason,
            finished_at=datetime.now(UTC),
        )

    def _until_done(self, on_finished: Callable[[Sequence[Observation]], None]) -> str | None:
        """Returns why it stopped early, if it did."""
        executions, judgments = self._executions, self._judgments
        reused: list[Observation] = []
        while True:
            if stopped := self._cancelled or judgments.fatal:
                self._close()
            self._wake.clear()
            answered = reused + executions.collect()
            judged = judgments.collect()
            judgments.start(answered)
            under_way = executions.workers.outstanding + judgments.workers.outstanding
            more = executions.unstarted and not (self._meter and self._meter.refusal)
            done = not under_way and not more
            # An answer is stored before it is judged, so that a crash loses no call that was paid for.
            changed = answered + list({id(each): each for each in judged}.values())
            stored = self._save(changed, final=bool(done or stopped))
            on_finished(list(filter(judgments.is_complete, stored)))
            if done or stopped:
                return None if done else stopped
            reused = executions.start(max(0, _BATCH - under_way)) if more else []
            if not reused:
                self._wake.wait(_TICK_S)

    def _save(self, observations: Sequence[Observation], *, final: bool) -> Sequence[Observation]:
        """An answer that holds a credential is judged as it was given, so that a test for leaks can fail."""
        if not observations and not final:
            return ()
        stored = fit_to_store(observations)
        if stored is not observations:
            altered = (old for old, new in zip(observations, stored, strict=True) if old != new)
            self._executions.reusable.withhold({each.position * self._run.repeats + each.repeat for each in altered})
        with self._store.writer.transaction():
            self._store.writer.add_observations(self._run, stored)
            for reusable in (self._executions.reusable, *self._judgments.reusables):
                reusable.save(self._run.run_id, final=final)
        return stored

    def _close(self) -> None:
        self._executions.workers.close()
        self._judgments.workers.close()
        self._awaiter.close()
