"""From result files to runs that are ready to store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from workbench import __version__
from workbench.records.cases import Case, Fault, Measurement, Observation, Suite
from workbench.records.digests import digest, run_id_of
from workbench.records.errors import UsageError
from workbench.records.runs import Evaluator, Provenance, Run, System
from workbench.records.suites import suite_of
from workbench.records.values import USAGE
from workbench.sources.results.columns import USAGE_ROLES, Column
from workbench.sources.results.criteria import evaluators_of, specs_of
from workbench.sources.results.formats import file_digest, read_results
from workbench.sources.results.options import ImportOptions, same_name
from workbench.sources.results.shape import Results, Score
from workbench.sources.results.union import Placed, place_rows

_BATCH = 20_000


@dataclass(frozen=True)
class Draft:
    """A run that has been read and checked, and not yet stored."""

    run: Run
    results: Results
    placed: Placed

    @property
    def cases(self) -> list[Case]:
        return self.placed.cases

    @property
    def rows(self) -> int:
        return len(self.results.ids)

    def batches(self) -> Iterator[list[Observation]]:
        for start in range(0, self.rows, _BATCH):
            yield self._observations(range(start, min(start + _BATCH, self.rows)))

    def _observations(self, rows: range) -> list[Observation]:
        results, part = self.results, slice(rows.start, rows.stop)
        nothing = [None] * len(rows)
        errors = results.errors[part] if results.errors else nothing
        measurements: list[dict[str, Measurement]] = [{} for _ in rows]
        for evaluator in self.run.evaluators:
            if score := results.scores.get(evaluator.criterion):
                column = _measurements(score, rows, errors, binary=evaluator.value_type == "binary")
                for found, measurement in zip(measurements, column, strict=True):
                    if measurement is not None:
                        found[evaluator.criterion] = measurement
        observations = map(
            Observation,
            self.placed.positions[part],
            self.placed.repeat_numbers[part],
            ["ERROR" if error else "OK" for error in errors],
            results.outputs[part] if results.outputs else nothing,
            errors,
            *(results.usage[name][part] if name in results.usage else nothing for name in USAGE),
            [False] * len(rows),
            results.artifacts[part] if results.artifacts else [()] * len(rows),
            measurements,
            strict=True,
        )
        return [each for row, each in zip(rows, observations, strict=True) if row not in results.unrun]


def _measurements(
    score: Score, rows: range, errors: Sequence[Fault | None], *, binary: bool
) -> list[Measurement | None]:
    values = score.values[rows.start : rows.stop]
    plain = {value: Measurement(bool(value) if binary else value) for value in set(values) - {None}}
    # Tools write 0 or false beside an error, and that is not a measurement.
    found = [None if error else plain.get(value) for value, error in zip(values, errors, strict=True)]
    if not score.unscored and not score.rationales:
        return found
    return [
        Measurement(each.value, rationale=score.rationales.get(row)) if each else score.unscored.get(row)
        for row, each in zip(rows, found, strict=True)
    ]


def read_drafts(paths: Sequence[Path], options: ImportOptions) -> list[Draft]:
    """In the order of the files. All of them are on one suite: the union of their cases."""
    files = {path.resolve(): path for path in paths}
    systems = [results for path in files.values() for results in read_results(path, options)]
    _check_options(systems, options)
    names = _names(systems, options)
    placements = place_rows(systems)
    evaluators = evaluators_of(systems, options)
    digests = {path: file_digest(path) for path in {each.path for each in systems}}
    suite_name = systems[0].suite or (systems[0].path.stem if len(digests) == 1 else "imported")
    time_ordered = any(each.time_ordered for each in systems)
    suites: dict[int, Suite] = {}
    drafts = []
    now = datetime.now(UTC)
    for index, (results, placed) in enumerate(zip(systems, placements, strict=True)):
        if id(placed.cases) not in suites:
            suites[id(placed.cases)] = suite_of(suite_name, placed.cases, time_ordered=time_ordered)
        provenance = Provenance(
            workbench_version=__version__,
            source_file=results.path.name,
            source_digest=digests[results.path],
            source_tool=results.tool,
        )
        created = now + timedelta(microseconds=index)
        run = _run(results, names[index], suites[id(placed.cases)], evaluators[index], placed, provenance, created)
        drafts.append(Draft(run, results, placed))
    return drafts


def _run(
    results: Results,
    name: str,
    suite: Suite,
    evaluators: tuple[Evaluator, ...],
    placed: Placed,
    provenance: Provenance,
    created: datetime,
) -> Run:
    system = digest("imported-system", [name, results.system, provenance.source_digest])
    reading: list[object] = [
        system,
        suite.digest,
        sorted(each.digest for each in evaluators),
        results.roles,
        results.usage_ranges,
    ]
    reading += results.read_with.items()
    return Run(
        run_id=run_id_of(digest("imported-run", reading)),
        origin="import",
        created_at=created,
        finished_at=created,
        system=System(name, digest=system),
        suite=suite,
        evaluators=evaluators,
        specs=specs_of(evaluators, placed.repeats, results.usage_ranges),
        status="DECIDED",
        completeness="COMPLETE",
        repeats=placed.repeats,
        slices=placed.slices,
        provenance=provenance,
    )


def _names(systems: list[Results], options: ImportOptions) -> list[str]:
    """Systems of one name are told apart by their files, then by their folders, then by number."""
    if options.names:
        if len(options.names) != len(systems):
            found = ", ".join(each.system for each in systems)
            raise UsageError(f"Give --name once for each system, in this order, or not at all: {found}.")
        names = [name.strip() or each.system for name, each in zip(options.names, systems, strict=True)]
    else:
        names = [each.system for each in systems]
    counts = Counter(names)
    for name in [name for name, count in counts.items() if count > 1]:
        alike = [index for index, each in enumerate(names) if each == name]
        choices = (
            [systems[index].path.stem for index in alike],
            [systems[index].path.name for index in alike],
            [systems[index].path.resolve().parent.name for index in alike],
            [str(number) for number in range(1, len(alike) + 1)],
        )
        for index, mark in zip(alike, next(each for each in choices if len(set(each)) == len(alike)), strict=True):
            names[index] = f"{name} ({mark})"
    return names


def _check_options(systems: list[Results], options: ImportOptions) -> None:
    """An option that names nothing is a slip, and passing over it would change the result."""
    criteria = list(dict.fromkeys(name for each in systems for name in each.scores))
    columns = list(dict.fromkeys(name for each in systems for name in chain(each.roles, each.scores, each.metadata)))
    usage = [Column(name, []).name for each in systems for name, role in each.roles.items() if role in USAGE_ROLES]
    for kind, known, named in (
        ("score", criteria, list(options.judges)),
        ("measure", criteria + usage, list(options.ranges)),
        ("column", columns, [*options.roles, *filter(None, [options.repeat])]),
    ):
        for name in named:
            if not any(same_name(name, each) for each in known):
                raise UsageError(
                    f'No file has a {kind} "{name}". They have: {", ".join(dict.fromkeys(known)) or "none"}.'
                )
    if (options.roles or options.repeat) and not any(each.roles for each in systems):
        raise UsageError(f"--as and --repeat apply to tables, and {systems[0].path} is a log of {systems[0].tool}.")
