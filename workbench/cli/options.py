"""Options that several commands share."""

from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")

config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The project file. By default, the nearest oloproof.yaml going up.",
)

policy_option = click.option(
    "--policy",
    "policy_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The release policy. By default, the project's release.yaml.",
)
