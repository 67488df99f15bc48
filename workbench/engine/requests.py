"""JSON over HTTP, for systems and judges: what is worth retrying, a limit of size, and no secret in any message."""

import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from workbench.engine.retries import HttpError, TransientTimeout, status_error
from workbench.engine.secrets import without_secrets
from workbench.records.hosts import LOOPBACK
from workbench.records.jsontext import Json, preview, to_json

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx

MAX_RESPONSE_BYTES = 32 * 1024 * 1024
_REFUSALS_BEFORE_GIVING_UP = 32

# httpx loads its own command line, with rich and pygments, unless importing that fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

_loading_certificates = threading.Lock()


def is_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    return False


class JsonEndpoint:
    """Safe to share between threads. Redirects are not followed, so headers reach this address alone."""

    def __init__(
        self, url: str, headers: Mapping[str, str], timeout_s: float, secrets: Sequence[str] = (), method: str = "POST"
    ) -> None:
        self._url, self._method, self._timeout_s, self._secrets = url, method, timeout_s, secrets
        self._headers = {"content-type": "application/json"} | {name.lower(): text for name, text in headers.items()}
        self._parts = urlsplit(url)
        self._host = self._parts.netloc.rpartition("@")[2]
        self._clients = threading.local()
        self._refusals = 0
        self._ever_answered = False

    def send(self, body: Json) -> Json:
        import httpx  # Slow to import, and a run served from the cache never needs it.

        try:
            with self._client().stream(self._method, self._url, content=to_json(body).encode()) as response:
                self._ever_answered = True
                text = without_secrets(self._read(response), self._secrets)
        except httpx.TimeoutException:
            raise TransientTimeout(f"{self._host} did not answer within {self._timeout_s:g} s.") from None
        except httpx.HTTPError as error:
            self._refusals += 1
            # Waiting on every case for a server that is not there would take hours.
            retryable = self._ever_answered or self._refusals < _REFUSALS_BEFORE_GIVING_UP
            cause = without_secrets(str(error), self._secrets)
            raise HttpError(f"{self._host} could not be reached: {cause}", retryable=retryable) from None
        if not response.is_success:
            message = f"{self._host} answered {response.status_code}: {preview(text)}"
            raise status_error(response.status_code, message, response.headers, text)
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, RecursionError:
            raise HttpError(f"{self._host} did not answer with JSON: {preview(text)}", retryable=False) from None

    def _client(self) -> httpx.Client:
        """One to a thread: a shared pool of connections slows as it grows."""
        import httpx

        if not hasattr(self._clients, "client"):
            local = self._parts.hostname in LOOPBACK
            with _loading_certificates:
                # Plain HTTP to this machine involves no certificate, and loading them is slow.
                verify = not (local and self._parts.scheme == "http") and _certificates()
            self._clients.client = httpx.Client(
                headers=self._headers, timeout=self._timeout_s, trust_env=not local, verify=verify
            )
        client: httpx.Client = self._clients.client
        return client

    def _read(self, response: httpx.Response) -> str:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                raise HttpError(f"{self._host} answered with more than {MAX_RESPONSE_BYTES >> 20} MB.", retryable=False)
        return content.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")


@cache
def _certificates() -> SSLContext:
    import httpx

    return httpx.create_ssl_context()
