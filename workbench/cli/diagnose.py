"""`oloproof diagnose`: where a run's failures concentrate."""

from pathlib import Path

import click

from workbench.cli.options import NAMING_RUNS, Whole, complete_run, config_option, json_option
from workbench.cli.output import print_json


@click.command("diagnose", epilog=NAMING_RUNS)
@click.argument("name", metavar="[RUN]", default="latest", shell_complete=complete_run)
@click.option(
    "--criterion", metavar="NAME", help="By default, the one behind the worst rule, or else the one that fails most."
)
@click.option("--better", type=click.Choice(["higher", "lower"]), help="Which way a score is better, if no rule says.")
@click.option(
    "--intervention",
    type=click.Choice(["gold-context", "top-k", "reranker"], case_sensitive=False),
    help="Run a staged RAG system's failed cases again with this changed. Needs --criterion.",
)
@click.option("--top-k", type=Whole(1), help="For --intervention top-k.")
@click.option("--reranker", metavar="MODULE:FUNCTION", help="For --intervention reranker.")
@click.option("--control/--no-control", default=True, help="Also run them again unchanged. On by default.")
@config_option
@json_option
def command(
    *,
    name: str,
    criterion: str | None,
    better: str | None,
    intervention: str | None,
    top_k: int | None,
    reranker: str | None,
    control: bool,
    config: Path | None,
    as_json: bool,
) -> None:
    """Find where a run's failures concentrate, from what it recorded. Only --intervention runs anything again."""
    for option, value in (("top-k", top_k), ("reranker", reranker)):
        if (value is not None) != (intervention == option):
            raise click.UsageError(f"--{option} and --intervention {option} go together. Give both or neither.")
    if intervention:
        if not criterion:
            raise click.UsageError("--intervention needs --criterion: the one whose failed cases are run again.")
        from workbench.actions.intervening import Change
        from workbench.cli.experiment import experiment

        change = Change(intervention.replace("-", "_"), top_k or reranker)
        experiment(name, criterion, change, config, control=control, as_json=as_json)
        return
    from workbench.actions.diagnosing import diagnose_run
    from workbench.cli.factors import print_report
    from workbench.cli.opening import open_store
    from workbench.store.runs import find_run

    with open_store(config) as store:
        report = diagnose_run(store, find_run(store, name), criterion, better=better)
    if as_json:
        print_json(report.document())
    else:
        print_report(report)
