"""Taking a port. It loads nothing slow, so a browser can start while the app is still loading."""

import errno
import os
import socket

from workbench.records.errors import UsageError

DEFAULT_PORT = 7575
_PORTS_TRIED = 50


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
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{url_prefix(base_path)}/"


def url_prefix(base_path: str) -> str:
    return f"/{base_path.strip('/')}".rstrip("/")
