"""A run, a list of cases and a case, in the terminal."""

from workbench.actions.case_detail import CaseDetail
from workbench.actions.case_list import CaseList
from workbench.actions.run_report import RunReport
from workbench.analysis.sentences import in_words, outcomes_text, status_word, time_text
from workbench.cli.output import print_table, quote, say
from workbench.cli.verdicts import print_decisions, print_metrics
from workbench.records.digests import short_run_id
from workbench.records.jsontext import Json, as_label, as_text
from workbench.records.runs import Run

_CELL_LENGTH = 60


def print_run(run: Run, report: RunReport) -> None:
    say(report.answer, "bold")
    say(f"{run.system.label} · {run.run_id} · {time_text(run.created_at)} · {status_word(run)}", "dim")
    if run.reason:
        say(run.reason)
    if report.signed_off:
        say("People have signed this gate off, so the published engine allows the release.")
    decisions = report.verdict.decisions if report.verdict else ()
    if decisions:
        say()
        print_decisions(decisions)
    ruled = {each.metric for each in decisions if each.kind != "observed_count"}
    metrics = {each.metric: each for each in (*run.metrics, *report.usage)}
    if others := [each for name, each in metrics.items() if name not in ruled]:
        say()
        print_metrics(others)
    say(f"\n{outcomes_text(report.outcomes)}")
    if report.outcomes["failed"]:
        short = short_run_id(run.run_id)
        say(f"Next: `oloproof inspect {short} --failures` or `oloproof diagnose {short}`.", "dim")


def print_cases(listing: CaseList) -> None:
    say(outcomes_text(listing.counts), "bold")
    if listing.cases:
        say()
        rows = (
            [row.case_id, in_words(row.outcome), *map(_cell, (row.input, row.output, row.why))] for row in listing.cases
        )
        print_table(["Case", "Outcome", "Input", "Output", "Why"], rows)
    if listing.paging.pages > 1:
        say(
            f"\n{len(listing.cases):,} of {listing.total:,} shown. --limit shows more, and --case ID shows one whole.",
            "dim",
        )
    if listing.counts["errored"] and listing.total == listing.counts["failed"] > 0:
        say("--outcome errored lists those that errored.", "dim")


def print_case(case: CaseDetail) -> None:
    say(f"{case.case_id}: {in_words(case.outcome)}", "bold")
    _section("Input", case.input)
    _section("Expected", case.expected)
    _section("Metadata", case.metadata or None)
    for attempt in case.attempts:
        observation = attempt.observation
        repeat = f", repeat {observation.repeat + 1}" if len(case.attempts) > 1 else ""
        _section(f"Output{repeat}", observation.output)
        _section(f"Error{repeat}", observation.error and f"{observation.error.type}: {observation.error.message}")
        for artifact in observation.artifacts:
            _section(artifact.kind, artifact.payload)
        if attempt.verdicts:
            say()
            rows = (
                [
                    each.criterion,
                    in_words(each.outcome),
                    "" if each.value is None else as_label(each.value),
                    each.rationale or "",
                ]
                for each in attempt.verdicts
            )
            print_table(["Criterion", "Outcome", "Value", "Rationale"], rows)


def _section(title: str, value: Json) -> None:
    if value is not None:
        say(f"\n{title}", "dim")
        quote(as_text(value))


def _cell(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _CELL_LENGTH else line[: _CELL_LENGTH - 1] + "…"
