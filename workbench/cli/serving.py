"""Starting the local workbench, for `ui` and `demo`."""

import gc
import os
import threading
import webbrowser
from contextlib import suppress
from dataclasses import dataclass

import click

from workbench.cli.output import warn
from workbench.records.errors import UsageError
from workbench.records.hosts import LOOPBACK
from workbench.store.paths import Paths
from workbench.store.token import new_token, project_token
from workbench.web.listening import address, listen
from workbench.web.memory import pool_memory

_FIRST_READ_SECONDS = 5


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
    """Until Ctrl-C. The port is taken first, and requests wait there while the app loads."""
    hosts = (serving.host, *serving.allowed_hosts)
    if not serving.needs_token and not set(hosts) <= set(LOOPBACK):
        raise UsageError("--no-token is for loopback only: anyone who reached it could read every case. Drop it.")
    with listen(serving.host, serving.port) as listener, suppress(KeyboardInterrupt):
        url = browser_url = address(listener, serving.base_path)
        token, once = None, new_token()
        if serving.needs_token:
            token = project_token(paths) if serving.keeps_token else new_token()
            url, browser_url = f"{url}?token={token}", f"{url}?token={once}"
        click.echo(url)
        warn(f"The workbench is watching {paths.folder}. Ctrl-C stops it.")
        if serving.open_browser:
            threading.Thread(target=webbrowser.open, args=[browser_url], daemon=True).start()
        _tune_process()
        from workbench.actions.watching import keep_current

        with keep_current(paths) as started:
            # Imported here, so that the store is read while Flask loads.
            from workbench.web.app import create_app
            from workbench.web.guards import Guard, TokenGuard
            from workbench.web.housekeeping import Housekeeper
            from workbench.web.server import make_server

            app = create_app(paths, TokenGuard(token, hosts, [once]) if token else Guard(hosts))
            started.wait(_FIRST_READ_SECONDS)
            gc.freeze()
            Housekeeper(app).start()
            make_server(app, listener, serving.base_path).run()


def _tune_process() -> None:
    # Pages make many short-lived records and few cycles, so collecting at Python's usual pace only slows them.
    gc.set_threshold(100_000)
    # They do no linear algebra, and those threads would spin while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    pool_memory()
