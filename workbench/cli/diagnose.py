"""`oloproof diagnose`: where a run's failures concentrate."""

from pathlib import Path

import click

from workbench.cli.options import config_option, json_option
from workbench.cli.output import print_json


@click.command()
@click.argument("name", metavar="RUN", default="latest")
@click.option("--criterion", help="By default, the one behind the worst rule, or else the one that fails most.")
@click.option("--better", type=click.Choice(["higher", "lower"]), help="Which way a score is better, if no rule says.")
@config_option
@json_option
def command(name: str, criterion: str | None, better: str | None, config: Path | None, as_json: bool) -> None:
    """Find where a run's failures concentrate, from what it recorded. Nothing is run again."""
    from workbench.actions.diagnosing import diagnose_run
    from workbench.actions.opening import open_store
    from workbench.cli.factors import print_report
    from workbench.store.runs import find_run

    with open_store(config) as store:
        report = diagnose_run(store, find_run(store, name), criterion, better=better)
    if as_json:
        print_json(report.document())
    else:
        print_report(report)
