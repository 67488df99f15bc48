"""Serving an app with waitress."""

import logging
import socket
from typing import Any

from flask import Flask
from waitress.server import create_server

from workbench.web.listening import url_prefix

_THREADS = 6
_MAX_BODY_BYTES = 2**30


def make_server(app: Flask, listener: socket.socket, base_path: str = "") -> Any:
    """Call `run()` on it. Under a base path it answers whether or not the proxy strips that path."""
    # A short queue is normal with several tabs, and waitress would warn of each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        url_prefix=url_prefix(base_path),
        ident="oloproof",
        max_request_body_size=_MAX_BODY_BYTES,
        # X-Forwarded-Proto only ever makes the cookie stricter, so it needs no trusted proxy.
        clear_untrusted_proxy_headers=False,
    )
