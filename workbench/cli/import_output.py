"""The result of an import in the terminal: how the files were read, the systems, and what to type next."""

import shlex
from collections.abc import Iterator

from workbench.actions.import_reading import ColumnReading, Reading
from workbench.actions.importing import Imported, ImportReport
from workbench.analysis.figures import counted, denominator_text, estimate_text, interval_text, level_text
from workbench.cli.output import Styled, print_table, say
from workbench.cli.verdicts import print_decisions
from workbench.records.digests import short_run_id
from workbench.records.runs import Run


def print_report(report: ImportReport) -> None:
    alike: dict[tuple[str, frozenset[ColumnReading]], list[Reading]] = {}
    for reading in report.readings:
        alike.setdefault((reading.format, frozenset(reading.columns)), []).append(reading)
    for readings in alike.values():
        _print_readings(readings)
    _print_metrics(report.imported)
    for each in report.imported:
        if each.gate:
            say()
            say(f"{each.run.system.name}: {each.gate.release_action}", "bold")
            print_decisions(each.gate.decisions)
    say()
    for note in (*report.notes, _stored_text(report.imported)):
        say(note)
    say()
    print_table(["Next", ""], _next_steps(report.imported))


def _print_readings(readings: list[Reading]) -> None:
    files = ", ".join(each.file for each in readings)
    say(f"Read {files} ({readings[0].format}, {counted(sum(each.rows for each in readings), 'row')})", "bold")
    print_table(["Column", "Read as"], ([each.column, each.meaning] for each in readings[0].columns))
    for reading in readings:
        for note in reading.notes:
            say(f"{reading.file}: {note}" if len(readings) > 1 else note)
    say()


def _print_metrics(imported: list[Imported]) -> None:
    """Metric by metric, so that the systems stand next to each other."""
    by_metric: dict[str, list[list[str]]] = {}
    for each in imported:
        for metric in each.run.metrics:
            rows = by_metric.setdefault(metric.metric, [])
            numbers = [estimate_text(metric), interval_text(metric), denominator_text(metric)]
            rows.append(["" if rows else metric.metric, each.run.system.name, *numbers])
    level = level_text(imported[0].run.metrics[0].confidence_level)
    headers = ["Metric", "System", ">Estimate", f"{level} interval", "Cases"]
    print_table(headers, (row for rows in by_metric.values() for row in rows))


def _stored_text(imported: list[Imported]) -> str:
    parts = []
    for new, verb in ((True, "Stored"), (False, "Already stored:")):
        if runs := [
            f"{each.run.system.name} as {short_run_id(each.run.run_id)}" for each in imported if each.new == new
        ]:
            parts.append(f"{verb} {', '.join(runs)}.")
    return " ".join(parts)


def _next_steps(imported: list[Imported]) -> Iterator[list[str]]:
    last = imported[-1].run
    # In a pair of files from before and after a change, the baseline is the same system in the first.
    namesakes = (each.run for each in imported[:-1] if _system(each.run) == _system(last))
    first = next(namesakes, imported[0].run)
    steps = {"oloproof ui": "browse the runs and their cases"}
    if len(imported) > 1:
        command = f"oloproof compare {short_run_id(last.run_id)} {short_run_id(first.run_id)}"
        steps[command] = f"{last.system.name} against {first.system.name}, case by case"
    if any(each.value_type == "binary" for each in last.evaluators):
        steps[f"oloproof diagnose {short_run_id(last.run_id)}"] = f"where {last.system.name} fails"
    if unbounded := [each.criterion for each in last.evaluators if each.value_type == "score" and not each.score_range]:
        steps[f"--range {shlex.quote(f'{unbounded[0]}=LO:HI')}"] = (
            "add to this command, to give the measure an interval"
        )
    return ([command, Styled(purpose, "dim")] for command, purpose in steps.items())


def _system(run: Run) -> str:
    return run.system.name.partition(" (")[0]
