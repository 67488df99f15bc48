"""A diagnosis in the terminal."""

from workbench.actions.diagnosing import NO_CRITERIA, DiagnosisReport
from workbench.analysis.factors import wording
from workbench.analysis.factors.interventions import InterventionTable, label_text
from workbench.analysis.figures import counted, denominator_text, estimate_text, interval_text
from workbench.analysis.sentences import STATE_WORDS
from workbench.cli.output import print_table, say
from workbench.records.diagnosis import Diagnosis, Factor, Tally

_EXPLAINED = 3


def print_report(report: DiagnosisReport) -> None:
    if diagnosis := report.diagnosis:
        say(diagnosis.answer, "bold")
        way = f" ({'lower' if diagnosis.event else 'higher'} is better)" if diagnosis.failures is None else ""
        say(f"{report.run_id}, {diagnosis.criterion}{way}: {denominator_text(diagnosis.overall)}", "dim")
        _print_factors(diagnosis)
        _print_tallies("Error (not a verdict on quality)", diagnosis.errors)
        _print_tallies("Expected → actual", diagnosis.confusions)
        if diagnosis.flaky:
            say(f"\nFlaky: {counted(diagnosis.flaky, 'case')} passed in some repeats and failed in others.")
        if others := [each.criterion for each in report.criteria if each.criterion != diagnosis.criterion]:
            say(f"\nOther criteria, for --criterion: {', '.join(others)}", "dim")
    else:
        say(NO_CRITERIA, "bold")
    for table in report.interventions:
        print_intervention(table)


def print_intervention(table: InterventionTable) -> None:
    say(f"\n{table.title}", "bold")
    say(table.summary)
    rows = [
        [
            label_text(row.label),
            f"{row.cases:,}",
            wording.share_text(row.share),
            row.hypothesis,
            "; ".join(row.experiments),
        ]
        for row in table.rows
    ]
    if rows:
        print_table(["Label", ">Cases", ">Share", "Hypothesis", "To try"], rows)


def _print_factors(diagnosis: Diagnosis) -> None:
    if diagnosis.factors:
        say()
        measure = [">Mean"] if diagnosis.failures is None else [">Failed", ">Rate"]
        headers = ["", "Factor", ">Cases", *measure, "Interval", ">Rest", ">Share", ">Excess"]
        print_table(headers, map(_row, diagnosis.factors))
        say("* stands out. A row without it may be chance.", "dim")
    for factor in [each for each in diagnosis.factors if each.marked][:_EXPLAINED]:
        say(f"\n{factor.hypothesis}")
        if twins := [wording.conditions_text(each.conditions) for each in factor.folded if each.same_cases]:
            say(f"Nearly the same cases: {'; '.join(twins)}.")
        if decision := factor.if_fixed:
            say(f"{wording.if_fixed_reading(decision)}: {STATE_WORDS[decision.state].lower()}.")
    if diagnosis.searched:
        say(f"\n{wording.method_text(diagnosis)}", "dim")
    for name, reason in diagnosis.left_out.items():
        say(f"Left out {name}: {reason}.", "dim")


def _row(factor: Factor) -> list[str]:
    return [
        "*" if factor.marked else "",
        wording.conditions_text(factor.conditions),
        f"{factor.cases:,}" + (f" ({factor.missing:,} missing)" if factor.missing else ""),
        *([] if factor.failures is None else [f"{factor.failures:,}"]),
        estimate_text(factor.inside),
        interval_text(factor.inside),
        estimate_text(factor.rest),
        wording.share_text(factor.share),
        wording.excess_text(factor),
    ]


def _print_tallies(title: str, tallies: tuple[Tally, ...]) -> None:
    if tallies:
        say()
        print_table([">Cases", title], ([f"{each.cases:,}", each.condition.value] for each in tallies))
