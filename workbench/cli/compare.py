"""`oloproof compare`."""

from pathlib import Path

import click

from workbench.cli.options import (
    NAMING_RUNS,
    complete_run,
    config_option,
    json_option,
    policy_option,
    refuse_two_formats,
    summary_option,
)
from workbench.cli.output import print_json, warn
from workbench.records.errors import ReadOnlyError


@click.command("compare", epilog=NAMING_RUNS)
@click.argument("candidate_name", metavar="CANDIDATE", shell_complete=complete_run)
@click.argument("baseline_name", metavar="BASELINE", shell_complete=complete_run)
@policy_option
@click.option("--criterion", metavar="NAME", help="Report this criterion or metric alone. Every rule is still decided.")
@click.option("--slices", is_flag=True, help="Also report the difference in each slice. Exploratory.")
@click.option("--common-cases", is_flag=True, help="If the suites differ, explore the cases that they share.")
@config_option
@json_option
@summary_option
def command(
    candidate_name: str,
    baseline_name: str,
    policy_file: Path | None,
    criterion: str | None,
    slices: bool,
    common_cases: bool,
    config: Path | None,
    as_json: bool,
    summary: str | None,
) -> None:
    """Compare two runs of one suite, case by case. Differences are CANDIDATE minus BASELINE.

    The policy's comparison rules, if it has any, set the exit code.
    """
    from workbench.actions.comparing import comparison_policy, keep, pair, report_on
    from workbench.cli.comparisons import comparison_markdown, print_comparison
    from workbench.cli.opening import open_store
    from workbench.store.runs import find_run

    refuse_two_formats(as_json, summary)
    if common_cases and policy_file:
        raise click.UsageError("--common-cases is exploratory and decides no rule, so it takes no --policy.")
    with open_store(config) as store:
        candidate, baseline = find_run(store, candidate_name), find_run(store, baseline_name)
        pairing = pair(store, candidate, baseline, common_cases=common_cases)
        policy = comparison_policy(store, policy_file, pairing)
        report = report_on(store, pairing, policy, criterion=criterion, slices=slices)
        try:
            report = keep(store, report)
        except ReadOnlyError:
            warn("The project is read-only, so this comparison is not kept.")
    if policy_file and report.gate is None:
        warn(f"{policy_file} has no comparison rule, so nothing is gated here. `oloproof gate` decides its rules.")
    if as_json:
        print_json(report)
    elif summary:
        click.echo(comparison_markdown(report, candidate, baseline))
    else:
        print_comparison(report, candidate, baseline)
    click.get_current_context().exit(report.gate.exit_code if report.gate else 0)
