"""`oloproof labels`: people's verdicts on a judge's cases, through a spreadsheet."""

import shlex
from pathlib import Path

import click

from workbench.cli.options import NAMING_RUNS, Whole, complete_run, config_option, json_option
from workbench.cli.output import print_json, print_table, say


@click.group("labels")
def command() -> None:
    """Export a blind sample for people to label, and import their verdicts.

    A judge gates only once its verdicts match these labels. `oloproof ui` has a page for labelling too.
    """


@command.command("export", short_help="Write a blind sample of answers to a sheet.", epilog=NAMING_RUNS)
@click.argument("run_name", metavar="RUN", shell_complete=complete_run)
@click.option("--criterion", metavar="NAME", help="The judged criterion. Needed only if the run has several.")
@click.option("--sample", type=Whole(1), default=50, show_default=True, help="How many cases.")
@click.option(
    "--out",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="labels.csv",
    show_default=True,
    help="The CSV file to create.",
)
@config_option
@json_option
def export(run_name: str, criterion: str | None, sample: int, out: Path, config: Path | None, as_json: bool) -> None:
    """Write a random sample of unlabelled answers, without the judge's verdicts."""
    from workbench.actions.label_sheets import export_sheet
    from workbench.actions.labelling import judge_named
    from workbench.analysis.figures import counted
    from workbench.cli.opening import open_store
    from workbench.store.runs import find_run

    with open_store(config) as store:
        run = find_run(store, run_name)
        exported = export_sheet(store, run, judge_named(run, criterion), sample, out)
    if as_json:
        print_json(exported)
        return
    say(f"Wrote {counted(exported.cases, 'case')} to {out}, in random order and without the judge's verdicts.")
    then = f"oloproof labels import {shlex.quote(str(out))}"
    say(f"Write pass or fail in its `passed` column from the top down, then run `{then}`.")


@command.command("import", short_help="Store the verdicts of a filled-in sheet.")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--by",
    metavar="NAME",
    help="Who labelled the rows whose labelled_by is empty. By default, your Git or account name.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of a sheet that is not Unicode, such as cp1252.")
@config_option
@json_option
def import_(file: Path, by: str | None, encoding: str | None, config: Path | None, as_json: bool) -> None:
    """Store the verdicts of a filled-in sheet: all of them, or none."""
    from workbench.actions.judge_overview import judge_cards
    from workbench.actions.label_sheets import import_sheet
    from workbench.actions.labelling import default_labeller
    from workbench.analysis.figures import counted, estimate_text, interval_text
    from workbench.analysis.judge_status import BAR_WORDS, bar_requirement, judges_answer
    from workbench.analysis.sentences import STATE_WORDS
    from workbench.cli.opening import open_store
    from workbench.records.digests import short_run_id
    from workbench.store.runs import find_run

    with open_store(config) as store:
        imported = import_sheet(store, file, by or default_labeller(store.paths.root), encoding)
        reports = [
            card.report
            for run_id, criterion in imported.judges
            for card in judge_cards(store, find_run(store, run_id))
            if card.report.criterion == criterion
        ]
    if as_json:
        print_json({"labels": imported.labels, "left_blank": imported.left_blank, "judges": reports})
        return
    blank = f", and passed over {counted(imported.left_blank, 'row')} without a verdict" if imported.left_blank else ""
    say(f"Stored {counted(imported.labels, 'label')}{blank}.")
    for report in reports:
        say(f"\n{judges_answer([report])}", "bold")
        rows = []
        for bar in report.validation.bars:
            signed, asked = bar.kind == "equivalence", bar_requirement(bar)
            figures = estimate_text(bar, signed=signed), interval_text(bar, signed=signed)
            rows.append((BAR_WORDS[bar.rule_id], *figures, asked or "none", STATE_WORDS[bar.state] if asked else ""))
        print_table(("Measure", ">Estimate", "Interval", "Bar", ""), rows)
        say(report.remedy or f"Decide the run again with `oloproof gate {short_run_id(report.run_id)}`.")
