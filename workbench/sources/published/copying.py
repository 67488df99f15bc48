"""One pass from their store into the mirror: headers and gates first, then cases, newest first."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import msgspec
from msgspec.structs import replace

from workbench.records.cases import Suite
from workbench.sources.published import shapes
from workbench.sources.published.attached import ATTACHED
from workbench.sources.published.cursor import CURSOR, TABLES, Cursor, pulse
from workbench.sources.published.decoding import UNREADABLE
from workbench.sources.published.gates import gate_of
from workbench.sources.published.metrics import metric_of, spec_of
from workbench.sources.published.observations import observations_of
from workbench.sources.published.runs import read_suite, run_of
from workbench.sources.published.source import Source
from workbench.store.attached import read_meta
from workbench.store.mirror import MirrorWriter
from workbench.store.runs import MIRROR_PROGRESS

WHOLE_STORE = ("store.sqlite", "")
"""The source and id of a problem with the file itself."""

_UNREAD = "unread"
_BATCH_CASES = 4096
_BATCH_BYTES = 32 << 20


class Copier:
    def __init__(self, source: Source, writer: MirrorWriter, cursor: Cursor) -> None:
        self._source = source
        self._writer = writer
        self._cursor = cursor
        # Of the suite that was read last, by its layout: quicker than asking the mirror for each case.
        self._positions: dict[str, dict[str, int]] = {}

    def copy(self) -> None:
        """Up to where the store stands now, so that it ends even while the engine keeps writing."""
        cases = self._source.mark("run_cases").rowid
        batch = max(16, min(_BATCH_CASES, _BATCH_BYTES * cases // max(self._source.size, 1)))
        done = self._cursor.mark("run_cases").rowid - self._cursor.cases_left
        behind = cases - done if self._cursor.belongs_to(self._source) else cases
        # A short step is taken whole, so that no page ever sees it half done.
        with self._writer.transaction() if behind <= batch else nullcontext():
            with self._step(), self._source.snapshot():
                self._copy_records()
            while self._cursor.backlog:
                self._copy_cases(batch)
            for run_id in list(self._cursor.without_suite):
                self._copy_suite(run_id)

    @contextmanager
    def _step(self) -> Iterator[None]:
        with self._writer.transaction():
            yield
            for (table, key), message in self._source.problems.items():
                self._writer.report_problem(table, key, message)
            self._source.problems.clear()
            cursor = self._cursor
            behind = cursor.backlog or cursor.without_suite
            done = cursor.backlog_total - cursor.cases_left
            self._writer.set_meta(MIRROR_PROGRESS, (done, cursor.backlog_total) if behind else None)
            self._writer.set_meta(CURSOR, cursor)

    def _copy_records(self) -> None:
        source = self._source
        if not self._cursor.belongs_to(source):
            self._writer.clear()
            self._cursor = Cursor(inode=source.inode)
        cursor = self._cursor
        cursor.failure, cursor.size = None, source.size
        self._writer.forget_problem(*WHOLE_STORE)
        written = {table: source.keys_after(table, cursor.mark(table).rowid) for table in TABLES[:-1]}
        written["runs"] += (run_id for run_id in cursor.stirred_runs(source) if run_id not in written["runs"])
        for table, keys in written.items():
            for key in keys:
                self._copy_record(table, key)
        after, last = cursor.mark("run_cases").rowid, source.mark("run_cases").rowid
        cursor.backlog_total = (cursor.backlog_total if cursor.backlog else 0) + last - after
        if last > after:
            cursor.backlog.append((after, last))
        cursor.marks = {table: source.mark(table) for table in TABLES}

    def _copy_record(self, table: str, key: str) -> None:
        self._writer.forget_problem(table, key)
        try:
            if table == "runs":
                self._copy_run(key)
            elif table == "gates":
                self._copy_later_gate(key)
            else:
                shape, translate = ATTACHED[table]
                if stored := self._source.get(table, key, shape):
                    self._writer.put(translate(self._source, key, stored))
        except UNREADABLE as error:
            self._source.note(table, key, error)

    def _copy_run(self, run_id: str) -> None:
        source, cursor = self._source, self._cursor
        cursor.unfinished.pop(run_id, None)
        beat = pulse(source, run_id)
        stored = source.get("runs", run_id, shapes.Run)
        if stored is None:
            return
        if stored.id != run_id:
            raise ValueError("it is stored under another id than its own")
        if stored.status == "RUNNING":
            cursor.unfinished[run_id] = beat
        suite = self._suite(stored.suite_digest)
        if suite is None:
            # Until its suite is read, the run stands on an empty one, which every reader can handle.
            suite = Suite(name="", digest=stored.suite_digest, layout=_UNREAD, size=0)
            self._writer.put_suite(suite, [])
        run = run_of(source, stored, suite)
        seen_at = source.last_event(run_id) or run.created_at
        slices = [metric_of(each, run.specs) for each in stored.slice_metrics]
        self._writer.put_run(run, slices, seen_at=seen_at.timestamp())
        if suite.layout == _UNREAD:
            cursor.without_suite[run_id] = stored.suite_digest
        if stored.gate and not self._writer.has_gate(run_id, stored.gate.gate_key):
            gate = gate_of(source, stored.gate, run.specs, stored.metrics + stored.slice_metrics)
            self._writer.put_gate(replace(gate, created_at=run.finished_at))

    def _copy_later_gate(self, key: str) -> None:
        gate = self._source.get("gates", key, shapes.Gate)
        if gate is None or self._writer.has_gate(gate.run_id, gate.gate_key):
            return
        if run := self._source.get("runs", gate.run_id, shapes.Run):
            specs = [spec_of(each) for each in run.metric_specs]
            self._writer.put_gate(gate_of(self._source, gate, specs, run.metrics + run.slice_metrics))

    def _suite(self, digest: str) -> Suite | None:
        known = read_meta(self._writer.db, f"suite {digest}")
        return msgspec.convert(known, Suite) if known else None

    def _copy_suite(self, run_id: str) -> None:
        """Read the suite that this run waits for, and give it to every run that does."""
        waiting = self._cursor.without_suite
        digest = waiting[run_id]
        found = read_suite(self._source, digest)
        with self._step():
            if found:
                suite, cases = found
                self._writer.put_suite(suite, cases)
                self._writer.set_meta(f"suite {digest}", suite)
                self._positions = {suite.layout: {case.id: position for position, case in enumerate(cases)}}
            for each in [each for each in waiting if waiting[each] == digest]:
                del waiting[each]
                if found:
                    self._writer.replace_header(each, suite=suite)

    def _copy_cases(self, batch: int) -> None:
        after, last = self._cursor.backlog[-1]
        start = max(after, last - batch)
        by_run: dict[str, list[shapes.Link]] = defaultdict(list)
        for link in self._source.links(start, last):
            by_run[link.run_id].append(link)
        for run_id in by_run:
            if run_id in self._cursor.without_suite:
                self._copy_suite(run_id)
        with self._step():
            for run_id, links in by_run.items():
                self._copy_observations(run_id, links)
            self._cursor.backlog[-1:] = [(after, start)] if start > after else []

    def _copy_observations(self, run_id: str, links: list[shapes.Link]) -> None:
        run = self._writer.header(run_id)
        # A run or a suite that could not be read is one problem, not one for each case.
        if run is None or not run.suite.size:
            return
        # Nothing but its first case tells how often a run repeats each.
        if run.repeats == 1 and links[0].extra and not self._writer.has_observations(run_id):
            run = self._writer.replace_header(run_id, repeats=1 + len(links[0].extra))
        positions = self._positions.get(run.suite.layout)
        positions = positions or self._writer.positions(run, [link.scenario_id for link in links])
        observations, ended_at = observations_of(self._source, run, links, positions)
        self._writer.add_observations(run, observations, seen_at=ended_at)
