"""`oloproof push`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from workbench.cli.options import (
    NAMING_RUNS_AND_SELECTIONS,
    complete_run,
    complete_selection,
    config_option,
    json_option,
)
from workbench.cli.output import print_json, quote, say

if TYPE_CHECKING:
    from workbench.actions.pushing import Destination
    from workbench.records.bundles import Files
    from workbench.records.workspace import Receipt


@click.command("push", epilog=NAMING_RUNS_AND_SELECTIONS)
@click.argument("name", metavar="[RUN]", required=False, shell_complete=complete_run)
@click.option(
    "--selection", metavar="ID", shell_complete=complete_selection, help="A saved selection, with its candidates' runs."
)
@click.option("--to", metavar="URL", help="The workspace. By default, `workspace:` in the project file.")
@click.option("--dry-run", is_flag=True, help="Print exactly what would be sent, and send nothing.")
@config_option
@json_option
def command(
    name: str | None, selection: str | None, to: str | None, dry_run: bool, config: Path | None, as_json: bool
) -> None:
    """Send a run, or a saved selection, to a team workspace, with the token in OLOPROOF_TOKEN.

    Only names, numbers and keyed digests leave, unless `egress:` in the project file allows more.
    """
    from workbench.actions.pushing import credentials, destination_of, prepare, send
    from workbench.actions.sharing import find_subject
    from workbench.cli.opening import open_store
    from workbench.store.bundles import find_selection

    if (name is None) == (selection is None):
        raise click.UsageError("Name either a RUN or --selection ID.")
    with open_store(config) as store:
        destination = destination_of(store, config, to)
        subject = (
            find_subject(store, name) if name is not None else find_selection(store.paths, str(selection)).selection
        )
        if dry_run:
            _show(prepare(store, subject, destination), destination, as_json)
            return
        address, token = credentials(destination)
        files = prepare(store, subject, destination)
    _report(send(files, address, token), address, destination, as_json)


def _show(files: Files, destination: Destination, as_json: bool) -> None:
    from workbench.analysis.evidence.packing import packed

    texts, size = {path: text.decode() for path, text in files.items()}, len(packed(files))
    if as_json:
        print_json({"to": destination.address, "egress": sorted(destination.egress), "bytes": size, "files": texts})
        return
    for path, text in texts.items():
        quote(f"==> {path} <==\n{text}")
    where = destination.address or "the workspace"
    say(f"Nothing was sent. These {len(files)} files, {size:,} bytes compressed, would go to {where}.", "bold")
    say(_content(destination))


def _report(receipt: Receipt, address: str, destination: Destination, as_json: bool) -> None:
    from workbench.analysis.figures import counted

    if as_json:
        print_json({**asdict(receipt), "url": address + receipt.path, "egress": sorted(destination.egress)})
        return
    if receipt.new_selection or receipt.new_runs:
        runs = f", with {counted(len(receipt.new_runs), 'new run')}" if receipt.new_selection else ""
        say(f"The workspace recomputed {receipt.id} and kept it{runs}.", "bold")
    elif receipt.new_gates:
        say(f"The workspace already held {receipt.id}, and added {counted(len(receipt.new_gates), 'gate')}.", "bold")
    else:
        say(f"The workspace already held {receipt.id}, and keeps it as it was.", "bold")
    say(address + receipt.path)
    for note in (_content(destination), *receipt.notes):
        say(note, "dim")


def _content(destination: Destination) -> str:
    if destination.egress:
        return f"The project's `egress` lets this content leave: {', '.join(sorted(destination.egress))}."
    return "No case's content is in it."
