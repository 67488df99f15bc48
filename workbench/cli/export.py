"""`oloproof export`."""

import shlex
from pathlib import Path

import click
from msgspec.structs import asdict

from workbench.cli.options import NAMING_RUNS_AND_SELECTIONS, complete_run_or_selection, config_option, json_option
from workbench.cli.output import print_json, say


@click.command("export", epilog=NAMING_RUNS_AND_SELECTIONS)
@click.argument("name", metavar="ID", shell_complete=complete_run_or_selection)
@click.option(
    "--output",
    "-o",
    "folder",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty folder.",
)
@click.option("--include-content", is_flag=True, help="Add inputs, outputs, rationales, errors and configuration.")
@config_option
@json_option
def command(name: str, folder: Path, include_content: bool, config: Path | None, as_json: bool) -> None:
    """Write a run or a saved selection as a bundle that anyone can check with `oloproof verify`.

    It holds every measurement, and no case's content unless you ask for it.
    """
    from workbench.actions.exporting import export
    from workbench.cli.opening import open_store

    with open_store(config) as store:
        manifest = export(store, name, folder, include_content=include_content)
    if as_json:
        print_json({"output": str(folder), **asdict(manifest)})
        return
    content = "all of the cases' content" if include_content else "no case's content"
    say(f"Wrote {manifest.id} to {folder}, with {content}.", "bold")
    say(f"Bundle digest: {manifest.digest}")
    say(f"Check it with `oloproof verify {shlex.quote(str(folder))}`.", "dim")
