"""`oloproof inspect`."""

from pathlib import Path

import click

from workbench.cli.options import NAMING_RUNS, Whole, complete_run, config_option, json_option
from workbench.cli.output import print_json


@click.command("inspect", epilog=NAMING_RUNS)
@click.argument("name", metavar="[RUN]", default="latest", shell_complete=complete_run)
@click.option("--failures", is_flag=True, help="List the cases that failed, or if none did, those that errored.")
@click.option(
    "--outcome",
    type=click.Choice(["failed", "errored", "not_run", "excluded", "passed", "scored", "flaky"]),
    help="List the cases with this outcome.",
)
@click.option("--criterion", default="", metavar="NAME", help="Take the outcome from this criterion alone.")
@click.option("--search", default="", metavar="TEXT", help="List the cases that hold this text.")
@click.option("--case", "case_id", metavar="ID", help="Show one case in full.")
@click.option("--limit", type=Whole(1), default=50, show_default=True, help="How many cases to list.")
@config_option
@json_option
def command(
    name: str,
    failures: bool,
    outcome: str | None,
    criterion: str,
    search: str,
    case_id: str | None,
    limit: int,
    config: Path | None,
    as_json: bool,
) -> None:
    """Show a run as it was last decided, a list of its cases, or one case. RUN defaults to the latest."""
    from msgspec.structs import replace

    from workbench.actions.case_detail import case_detail
    from workbench.actions.case_filters import CaseFilter, match_cases
    from workbench.actions.case_list import list_cases
    from workbench.actions.paging import paging_of
    from workbench.actions.run_report import report_run
    from workbench.cli.inspection import print_case, print_cases, print_run
    from workbench.cli.opening import open_store
    from workbench.store.runs import find_run

    lists = failures or outcome or criterion or search
    if failures and outcome not in (None, "failed"):
        raise click.UsageError("--failures is short for --outcome failed. Give one of them.")
    if lists and case_id is not None:
        raise click.UsageError("--case shows one case, so it goes with no option that lists cases.")
    with open_store(config) as store:
        run = find_run(store, name)
        if case_id is not None:
            (print_json if as_json else print_case)(case_detail(store, run, case_id))
        elif lists:
            wanted = CaseFilter(outcome=outcome or ("failed" if failures else ""), criterion=criterion, q=search)
            matches = match_cases(store, run, wanted)
            if failures and not as_json and not matches.counts["failed"]:
                # Advice to look at the failures is also given where every case crashed.
                matches = match_cases(store, run, replace(wanted, outcome="errored"))
            listing = list_cases(store, matches, paging_of(len(matches.positions), 1, limit), criterion)
            (print_json if as_json else print_cases)(listing)
        elif as_json:
            print_json(report_run(store, run))
        else:
            print_run(run, report_run(store, run))
