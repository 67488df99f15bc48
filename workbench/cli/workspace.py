"""`oloproof workspace`."""

import shlex
from pathlib import Path
from typing import get_args

import click

from workbench.cli.options import host_option, json_option, port_option
from workbench.cli.output import print_json, print_table, say, warn
from workbench.records.workspace import MAX_PUSH_BYTES, Role

_folder = click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))


@click.group("workspace")
def command() -> None:
    """Serve a team workspace, kept in a folder of its own, and manage its tokens."""


@command.command("serve")
@_folder
@port_option
@host_option
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="The name under which a proxy serves it.")
@click.option("--base-path", metavar="PATH", default="", help="The sub-path under which a proxy serves it.")
def serve(folder: Path, port: int | None, host: str, hosts: tuple[str, ...], base_path: str) -> None:
    """Serve the workspace in DIR, starting one there if need be. It never runs anyone's code."""
    from workbench.actions.workspace import list_tokens, open_workspace
    from workbench.records.hosts import LOOPBACK
    from workbench.web.listening import address, listen
    from workbench.web.server import make_server
    from workbench.web.workspace import create_workspace

    with open_workspace(folder, create=True) as store:
        paths, tokens = store.paths, list_tokens(store)
    with listen(host, port) as listener:
        server = make_server(create_workspace(paths, (host, *hosts)), listener, base_path)
        # The server spools a body to disk before anyone's token is looked at.
        server.adj.max_request_body_size = 2 * MAX_PUSH_BYTES
        click.echo(address(listener, base_path))
        warn(f"The workspace is serving {paths.root}. Ctrl-C stops it.")
        if host not in LOOPBACK:
            warn("It speaks plain HTTP. Let only a TLS proxy reach it, or tokens can be read on the way.")
        if not tokens:
            create = f"oloproof workspace token create {shlex.quote(str(folder))} NAME --role owner"
            warn(f"Nobody can sign in yet. Run `{create}`.")
        server.run()


@command.group("token")
def token() -> None:
    """Make, list and revoke tokens. A running workspace follows at once."""


@token.command("create")
@_folder
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(get_args(Role.__value__), case_sensitive=False),
    default="member",
    show_default=True,
    help="Everyone reads and pushes. An owner or an admin also publishes evidence pages.",
)
@json_option
def create(folder: Path, name: str, role: Role, as_json: bool) -> None:
    """Print a new token for NAME. Only its hash is kept, so it cannot be shown again."""
    from workbench.actions.workspace import create_token, open_workspace

    with open_workspace(folder, create=True) as store:
        secret = create_token(store, name, role)
    if as_json:
        print_json({"name": name, "role": role, "token": secret})
    else:
        click.echo(secret)
        warn(f"That is the {role.capitalize()} token of {name}. Copy it now: it cannot be shown again.")


@token.command("list")
@_folder
@json_option
def listing(folder: Path, as_json: bool) -> None:
    """List who holds a token."""
    from workbench.actions.workspace import list_tokens, open_workspace
    from workbench.analysis.sentences import time_text

    with open_workspace(folder) as store:
        tokens = list_tokens(store)
    if as_json:
        print_json({"tokens": [{"name": each.id, "role": each.role, "created_at": each.created_at} for each in tokens]})
    elif tokens:
        rows = ((each.id, each.role.capitalize(), time_text(each.created_at)) for each in tokens)
        print_table(["Name", "Role", "Created"], rows)
    else:
        say("Nobody holds a token. `oloproof workspace token create DIR NAME` makes one.")


@token.command("revoke", short_help="End NAME's token and its browser sessions.")
@_folder
@click.argument("name")
@json_option
def revoke(folder: Path, name: str, as_json: bool) -> None:
    """End NAME's token, and every browser session that began with it."""
    from workbench.actions.workspace import open_workspace, revoke_token

    with open_workspace(folder) as store:
        revoke_token(store, name)
    if as_json:
        print_json({"revoked": name})
    else:
        say(f"Revoked the token of {name}.")
