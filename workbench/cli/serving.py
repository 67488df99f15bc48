"""Starting the local workbench, for `ui` and `demo`."""

import threading
import webbrowser
from dataclasses import dataclass

import click

from workbench.cli.output import warn
from workbench.records.errors import UsageError
from workbench.store.paths import Paths
from workbench.store.token import new_token, project_token
from workbench.web.app import create_app
from workbench.web.guards import LOOPBACK, Guard, TokenGuard
from workbench.web.server import address, listen, make_server


@dataclass(frozen=True)
class Serving:
    port: int | None = None
    open_browser: bool = True
    needs_token: bool = True
    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    base_path: str = ""
    keeps_token: bool = True


def serve_workbench(paths: Paths, serving: Serving) -> None:
    """Until Ctrl-C. Call it inside `keep_current`."""
    hosts = (serving.host, *serving.allowed_hosts)
    if not serving.needs_token and not set(hosts) <= set(LOOPBACK):
        raise UsageError("--no-token is for loopback only: anyone who reached it could read every case. Drop it.")
    with listen(serving.host, serving.port) as listener:
        url = browser_url = address(listener, serving.base_path)
        guard = Guard(hosts)
        if serving.needs_token:
            token = project_token(paths) if serving.keeps_token else new_token()
            guard = TokenGuard(token, hosts)
            url, browser_url = f"{url}?token={token}", f"{url}?token={guard.single_use_token()}"
        server = make_server(create_app(paths, guard), listener, serving.base_path)
        click.echo(url)
        warn(f"The workbench is watching {paths.folder}. Ctrl-C stops it.")
        if serving.open_browser:
            threading.Thread(target=webbrowser.open, args=[browser_url], daemon=True).start()
        server.run()
