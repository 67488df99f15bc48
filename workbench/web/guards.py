"""Who may talk to the app, and what its pages may do.

The host check stops DNS rebinding. The origin check stops other pages, those on other local ports
included, from writing with our cookie. The token stops other accounts on the machine.
"""

import hashlib
import secrets
from collections.abc import Iterable
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Response, redirect, request
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized
from werkzeug.wrappers import Response as BaseResponse

from workbench.records.hosts import LOOPBACK

_HEADERS = {
    # Plotly sets inline styles. Nothing needs inline script, eval or another origin.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_COOKIE_SECONDS = 30 * 24 * 3600


class Guard:
    """The host and origin checks. A subclass adds who is let in."""

    def __init__(self, hosts: Iterable[str] = ()) -> None:
        self._hosts = {*LOOPBACK, *(_hostname(host) for host in hosts)}

    def install(self, app: Flask) -> None:
        app.before_request(self._check)
        app.after_request(_add_headers)

    def admit(self) -> BaseResponse | None:
        """Return None to let the request through, answer it, or raise."""
        return None

    def _check(self) -> BaseResponse | None:
        host = _hostname(request.headers.get("Host", ""))
        if host not in self._hosts:
            raise BadRequest(
                f"This workbench does not answer to the name {host or '(none)'}. Open it at 127.0.0.1 or localhost, "
                "or start it with `--allow-host NAME` if a proxy stands in front of it."
            )
        if request.method not in ("GET", "HEAD", "OPTIONS") and not _from_our_own_page():
            raise Forbidden("That request came from another site's page, so nothing was changed. Use the page here.")
        return None if request.endpoint == "static" else self.admit()


class TokenGuard(Guard):
    """Lets in whoever has the token, and exchanges it for a cookie."""

    def __init__(self, token: str, hosts: Iterable[str] = (), single_use: Iterable[str] = ()) -> None:
        """A single-use token is for the browser's command line, which other accounts can read."""
        super().__init__(hosts)
        self._token = token
        self._single_use = set(single_use)

    def admit(self) -> BaseResponse | None:
        offered = request.args.get("token", "")
        if self._matches(offered) or offered in self._single_use:
            self._single_use.discard(offered)
            return None if request.path.startswith("/api/") or request.method != "GET" else self._sign_in()
        if self._matches(request.cookies.get(self._cookie_name(), "")) or self._matches(bearer_token()):
            return None
        raise Unauthorized(
            "This workbench needs its token. Open the full address that `oloproof ui` printed in the terminal, "
            "which ends in `?token=…`, or paste the token here. A script sends it as `Authorization: Bearer TOKEN`."
        )

    def _matches(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self._token.encode())

    def _cookie_name(self) -> str:
        # Cookies ignore ports, so each project's workbench needs a name of its own.
        return f"oloproof-{hashlib.sha256(self._token.encode()).hexdigest()[:8]}"

    def _sign_in(self) -> BaseResponse:
        query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "token"])
        # One leading slash, and backslashes quoted, so that the path cannot name another host.
        path = quote(f"{request.script_root}/{request.path.lstrip('/')}")
        response = redirect(f"{path}?{query}" if query else path)
        set_sign_in_cookie(response, self._cookie_name(), self._token)
        return response


def bearer_token() -> str:
    sent = request.authorization
    return (sent.token or "") if sent and sent.type == "bearer" else ""


def set_sign_in_cookie(response: BaseResponse, name: str, value: str) -> None:
    secure = request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"
    path = request.script_root or "/"
    response.set_cookie(name, value, _COOKIE_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax")


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _from_our_own_page() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    # No browser posts without one of these two headers, so a request with neither is a script's.
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("Host")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response
