"""A comparison in the terminal, and as a summary for a pull request."""

from collections.abc import Iterator

from workbench.actions.comparing import Changes, Report
from workbench.analysis.comparison_words import TREND_WORDS
from workbench.analysis.figures import NO_VALUE, denominator_text, estimate_text, figure, interval_text, level_text
from workbench.cli import markdown
from workbench.cli.output import print_table, say
from workbench.cli.verdicts import print_decisions, print_metrics
from workbench.records.jsontext import preview
from workbench.records.runs import Run

_CHANGE_HEADERS = ["Cases", ">Broke", ">Fixed", ">Both fail", ">Both pass", ">Unmeasured"]


def print_comparison(report: Report, candidate: Run, baseline: Run) -> None:
    say(report.answer, "bold")
    if report.findings:
        say(report.findings)
    say(f"Candidate {candidate.system.label}, {candidate.run_id}", "dim")
    say(f"Baseline  {baseline.system.label}, {baseline.run_id}", "dim")
    for warning in report.warnings:
        say(warning, "yellow")
    if report.differences:
        say()
        print_table(_headers(report), _rows(report), optional=("Baseline", "Candidate"))
    for line in _remarks(report):
        say(line, "dim")
    if report.slice_differences:
        say()
        print_metrics(report.slice_differences, signed=True)
    if report.changes:
        say()
        print_table(_CHANGE_HEADERS, ([_change_name(each), *_counts(each)] for each in report.changes))
    if report.settings:
        say()
        print_table(["Changed", "Baseline", "Candidate"], _settings(report))
    if report.gate:
        say()
        print_decisions(report.gate.decisions)
        say()
        say(f"{report.gate.release_action} (exit {report.gate.exit_code})")


def comparison_markdown(report: Report, candidate: Run, baseline: Run) -> str:
    plain, code, gate = markdown.plain, markdown.code, report.gate
    differences = [[code(name), *map(plain, cells)] for name, *cells in _rows(report)]
    slices = [[markdown.metric_name(each), *markdown.numbers(each, signed=True)] for each in report.slice_differences]
    changes = [[plain(_change_name(each)), *_counts(each)] for each in report.changes]
    tables = (
        (_headers(report), differences),
        (["Slice", ">Difference", "Interval", "Pairs"], slices),
        (_CHANGE_HEADERS, changes),
    )
    return markdown.document(
        [
            f"### {plain(report.answer)}",
            plain(report.findings or ""),
            f"Candidate {markdown.run_name(candidate)} against baseline {markdown.run_name(baseline)}.",
            *(f"> {plain(warning)}" for warning in report.warnings),
            f"**{gate.release_action}** (exit {gate.exit_code})." if gate else "",
            *(markdown.decisions(gate.decisions) if gate else ()),
            *(markdown.table(headers, rows) for headers, rows in tables if rows),
            "\n".join(f"- {markdown.prose(line)}" for line in _remarks(report)),
        ]
    )


def _headers(report: Report) -> list[str]:
    level = level_text(report.differences[0].confidence_level) if report.differences else ""
    return ["Metric", ">Baseline", ">Candidate", ">Difference", f"{level} interval", "Reads", "Pairs"]


def _rows(report: Report) -> Iterator[list[str]]:
    """A tail's words rest on each run's own interval, so they get a row apart from the per-case difference."""
    for each in report.differences:
        movement, pairs = report.movements[each.metric], denominator_text(each)
        sides = [figure(movement.baseline, each.unit), figure(movement.candidate, each.unit)]
        paired = [estimate_text(each, signed=True), interval_text(each, signed=True)]
        if movement.basis:
            yield [each.metric, *sides, "", "each run's own, below", TREND_WORDS[movement.trend], pairs]
            yield [f"{each.metric} per case", "", "", *paired, "", pairs]
        else:
            yield [each.metric, *sides, *paired, TREND_WORDS[movement.trend], pairs]


def _remarks(report: Report) -> list[str]:
    return [
        *(f"{name}: {each.basis}" for name, each in report.movements.items() if each.basis),
        *report.notes,
        *(f"{name} is not compared. {why}" for name, why in report.not_compared.items()),
    ]


def _change_name(changes: Changes) -> str:
    name = "all criteria" if changes.criterion is None else changes.criterion
    columns = ", ".join(changes.words[each].lower() for each in ("broke", "fixed", "both_pass"))
    return f"{name} ({columns})" if changes.scored else name


def _counts(changes: Changes) -> list[str]:
    names = ("broke", "fixed", "both_fail", "both_pass", "unmeasured")
    return [NO_VALUE if changes.scored and name == "both_fail" else f"{changes.counts[name]:,}" for name in names]


def _settings(report: Report) -> list[list[str]]:
    return [
        [each.setting, *(NO_VALUE if side is None else preview(side) for side in (each.baseline, each.candidate))]
        for each in report.settings
    ]
