"""`oloproof verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.options import json_option
from workbench.cli.output import print_json, say

if TYPE_CHECKING:
    from workbench.actions.verifying import Verification


@click.command("verify")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
def command(folder: Path, as_json: bool) -> None:
    """Recompute a bundle's digests, intervals, decisions and sentences from its measurements.

    It needs no project. It exits 0 when nothing differs, 1 when something does, and 2 when DIR is no bundle or
    another version worded it. A folder that `select --save` wrote is checked against its project's runs.
    """
    from workbench.actions.verifying import verify

    found = verify(folder)
    if as_json:
        print_json(found)
    else:
        _print(found)
    click.get_current_context().exit(found.exit_code)


def _print(found: Verification) -> None:
    say(found.answer, "bold")
    if found.difference:
        say(found.difference)
        return
    say(str(found.proves))
    say()
    say(f"{found.id} says: {found.conclusion}")
    if found.digest:
        say(f"Bundle digest: {found.digest}")
    if found.not_recomputed:
        say("\nNot recomputed, as they come from the published engine's own methods:")
        for line in found.not_recomputed:
            say(f"  {line}")
    for line in found.reported:
        say(f"\n{line}")
