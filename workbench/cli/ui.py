"""`oloproof ui`."""

from pathlib import Path

import click

from workbench.cli.options import browser_option, host_option, port_option


@click.command("ui")
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@port_option
@browser_option
@click.option("--no-token", is_flag=True, help="Let in every account on this machine. For loopback only.")
@host_option
@click.option(
    "--allow-host", "hosts", metavar="NAME", multiple=True, help="Another name to answer to, such as a proxy's."
)
@click.option("--base-path", metavar="PATH", default="", help="The sub-path under which a proxy serves it.")
def command(
    directory: Path | None,
    port: int | None,
    no_browser: bool,
    no_token: bool,
    host: str,
    hosts: tuple[str, ...],
    base_path: str,
) -> None:
    """Open the workbench on the project in DIR, or on the nearest one going up.

    It shows the runs in .oloproof/, ours and the published engine's, and keeps them current.
    """
    from workbench.cli.serving import Serving, serve_workbench
    from workbench.store.paths import find_project

    serve_workbench(find_project(directory), Serving(port, not no_browser, not no_token, host, hosts, base_path))
