"""Serving an app with waitress."""

import errno
import gc
import logging
import os
import socket
from typing import Any

from flask import Flask
from waitress.server import create_server

from workbench.records.errors import UsageError

DEFAULT_PORT = 7575
_PORTS_TRIED = 50
_THREADS = 6
_MAX_BODY_BYTES = 2**30


def listen(host: str, port: int | None) -> socket.socket:
    """On the port asked for, or on the first free one from the default."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                raise UsageError(f"Cannot listen on {host}, port {candidate}: {cause}. Choose another.") from error
    raise UsageError(f"Port {port or DEFAULT_PORT} is in use. Choose another with --port, or --port 0 for any.")


def address(listener: socket.socket, base_path: str = "") -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{_prefix(base_path)}/"


def make_server(app: Flask, listener: socket.socket, base_path: str = "") -> Any:
    """Call `run()` on it. Under a base path it answers whether or not the proxy strips that path."""
    # A short queue is normal with several tabs, and waitress would warn of each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # A page makes many short-lived records and no cycles, so collecting at Python's usual pace only slows it.
    gc.freeze()
    gc.set_threshold(100_000)
    return create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        url_prefix=_prefix(base_path),
        ident="oloproof",
        max_request_body_size=_MAX_BODY_BYTES,
        # X-Forwarded-Proto only ever makes the cookie stricter, so it needs no trusted proxy.
        clear_untrusted_proxy_headers=False,
    )


def _prefix(base_path: str) -> str:
    return f"/{base_path.strip('/')}".rstrip("/")
