"""Sending a run or a selection to a team workspace."""

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgspec

from workbench.actions.sharing import bundle_of
from workbench.analysis.evidence.allow_list import Disclosure
from workbench.analysis.evidence.files import files_of
from workbench.analysis.evidence.packing import packed
from workbench.project.config import PROJECT_FILE, read_sharing
from workbench.records.bundles import Files
from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.records.workspace import PUSH_PATH, Receipt
from workbench.store.keys import project_key
from workbench.store.store import Store

TOKEN_VARIABLE = "OLOPROOF_TOKEN"
# The workspace recomputes everything before it answers.
_TIMEOUT = httpx.Timeout(600, connect=10)
_MAX_REPLY_BYTES = 2**20
_QUOTED = 20_000
_PROXY_REMEDIES = {
    413: "Raise the size limit of the proxy in front of it",
    502: "Check that the workspace behind that proxy is running",
    504: "Give the proxy in front of it a longer timeout",
}


class RefusedError(UsageError):
    kind = "refused"


class UnreachableError(WorkbenchError):
    kind = "unreachable"


class _Refusal(msgspec.Struct):
    message: str


@dataclass(frozen=True)
class Destination:
    address: str | None
    egress: frozenset[str]


def destination_of(store: Store, config: Path | None, to: str | None) -> Destination:
    if config and not config.is_file():
        raise UsageError(f"There is no {config}. Name the project file, or leave out --config.")
    sharing = read_sharing(config or store.paths.root / PROJECT_FILE)
    address = to or sharing.workspace
    return Destination(_checked(address) if address else None, frozenset(sharing.egress))


def prepare(store: Store, subject: Run | Selection, destination: Destination) -> Files:
    """Exactly what would be sent."""
    disclosure = Disclosure(destination.egress, project_key(store))
    return files_of(bundle_of(store, subject, disclosure), destination.egress)


def credentials(destination: Destination) -> tuple[str, str]:
    """The address and the token."""
    if not destination.address:
        raise UsageError(f"There is no workspace to push to. Give --to URL, or add `workspace: URL` to {PROJECT_FILE}.")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        state = "holds something other than a token" if token else "is not set"
        raise UsageError(f"{TOKEN_VARIABLE} {state}. Set it to one from `oloproof workspace token create`.")
    return destination.address, token


def send(files: Files, address: str, token: str) -> Receipt:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/octet-stream"}
    body, url = packed(files), httpx.URL(address + PUSH_PATH)
    try:
        # A proxy named in the environment would carry a plain request, and its token, off this machine.
        with (
            httpx.Client(timeout=_TIMEOUT, follow_redirects=False, trust_env=url.scheme == "https") as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            reply = next(response.iter_bytes(_MAX_REPLY_BYTES), b"")
    except (httpx.HTTPError, ImportError, ValueError) as error:
        remedy = "Check the address and push again, which is always safe"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            remedy = "If your own authority signed its certificate, name that authority's file in SSL_CERT_FILE"
        raise UnreachableError(f"{address} did not answer the push ({error}). {remedy}.") from error
    return _receipt(response, reply, address)


def _receipt(response: httpx.Response, reply: bytes, address: str) -> Receipt:
    if response.is_redirect:
        raise RefusedError(
            f"{address} redirects to {response.headers.get('Location', 'another address')}, and a token is never "
            "sent on. Name the workspace's own address."
        )
    try:
        if response.is_success:
            return msgspec.json.decode(reply, type=Receipt)
        message = msgspec.json.decode(reply, type=_Refusal).message[:_QUOTED]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        remedy = _PROXY_REMEDIES.get(response.status_code, "Check that it is a workspace's address")
        raise UnreachableError(
            f"{address} answered HTTP {response.status_code}, but not as a workspace does. {remedy}, and push again."
        ) from error
    if response.is_server_error:
        raise UnreachableError(f"{address} could not take the push. {message}")
    raise RefusedError(f"The workspace refused the push, and kept none of it.\n{message}")


def _checked(address: str) -> str:
    try:
        url = httpx.URL(address.strip())
    except httpx.InvalidURL, ValueError:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise UsageError("Give the workspace's address as https://HOST or https://HOST/PATH, with no token in it.")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise UsageError(
            f"{url} is plain HTTP beyond this machine, where the token could be read on the way. "
            "Put the workspace behind a TLS proxy, and use its https:// address."
        )
    return str(url).rstrip("/")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
