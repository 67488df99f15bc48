"""`oloproof report`."""

from pathlib import Path

import click

from workbench.cli.options import NAMING_RUNS_AND_SELECTIONS, complete_run_or_selection, config_option, json_option
from workbench.cli.output import print_json, say


@click.command("report", epilog=NAMING_RUNS_AND_SELECTIONS)
@click.argument("name", metavar="ID", shell_complete=complete_run_or_selection)
@click.option(
    "--html", "file", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Where to write it."
)
@click.option("--include-content", is_flag=True, help="Add the cases, with their inputs, outputs and rationales.")
@config_option
@json_option
def command(name: str, file: Path, include_content: bool, config: Path | None, as_json: bool) -> None:
    """Write a run or a saved selection as one HTML file that opens offline, with its plots.

    It holds no case's content unless you ask for it.
    """
    from workbench.actions.reporting import report_of, save_report
    from workbench.cli.opening import open_store
    from workbench.web.offline import report_page

    with open_store(config) as store:
        report = report_of(store, name, include_content=include_content)
    save_report(file, report_page(report))
    if as_json:
        print_json({"id": report.id, "html": str(file), "includes_content": include_content})
    else:
        content = "its cases' content" if include_content else "no case's content"
        say(f"Wrote {report.id} to {file}, with {content}.")
