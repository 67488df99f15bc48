import socket
import stat
import sys

import httpx
import pytest

from tests.support.browser import serving
from tests.support.commands import oloproof
from workbench.store.paths import Paths
from workbench.web.app import create_app
from workbench.web.guards import TokenGuard
from workbench.web.listening import DEFAULT_PORT, listen

BEARER = {"Authorization": "Bearer secret"}


@pytest.fixture
def client(tmp_path):
    return create_app(Paths(tmp_path), TokenGuard("secret", ["proxy.test"], ["once"])).test_client()


def test_every_route_but_static_files_needs_the_token(client):
    for rule in client.application.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, "csv"))[1]
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            refused = client.open(path, method=method, query_string={"token": "wrong é"})
            assert refused.status_code == (404 if rule.endpoint == "static" else 401), path


def test_the_refusal_says_how_to_get_in_and_names_no_project(client, tmp_path):
    page = client.get("/runs").text
    assert "oloproof ui" in page and 'name="token"' in page
    assert tmp_path.name not in page


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address(client):
    response = client.get("/runs?q=a&token=secret")
    assert response.location == "/runs?q=a"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert client.get("/runs").status_code == 200


@pytest.mark.parametrize("path", ["//elsewhere.test/", "/\\elsewhere.test/"])
def test_signing_in_never_redirects_to_another_host(client, path):
    location = client.get("/", query_string={"token": "secret"}, environ_overrides={"PATH_INFO": path}).location
    assert location.startswith("/") and location[1] not in "/\\"


def test_the_browsers_token_works_once(client):
    assert client.get("/runs?token=once").status_code == 302
    assert client.application.test_client().get("/runs?token=once").status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:1", 200),
        ("PROXY.test", 200),
        ("rebound.test", 400),
        ("localhost.rebound.test", 400),
    ],
)
def test_only_our_own_names_are_answered_on_any_port(client, host, status):
    assert client.get("/runs", headers=BEARER | {"Host": host}).status_code == status
    assert client.get("/static/app.css", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "refused"),
    [
        ({"Sec-Fetch-Site": "same-site"}, True),
        ({"Sec-Fetch-Site": "cross-site"}, True),
        ({"Origin": "http://localhost:8000"}, True),
        ({"Origin": "null"}, True),
        ({"Origin": "http://localhost"}, False),
        ({"Sec-Fetch-Site": "same-origin"}, False),
    ],
)
def test_writes_come_only_from_our_own_pages(client, headers, refused):
    assert (client.post("/import", headers=BEARER | headers).status_code == 403) == refused


def test_pages_may_run_no_inline_script_and_reach_no_other_origin(client):
    policy = client.get("/runs", headers=BEARER).headers["Content-Security-Policy"]
    assert "default-src 'self';" in policy and "frame-ancestors 'none'" in policy
    assert "script-src" not in policy and "unsafe-eval" not in policy


def test_a_busy_default_port_moves_on_and_a_busy_chosen_one_is_an_error(tmp_path):
    with listen("127.0.0.1", None) as first, listen("127.0.0.1", None) as second:
        taken = first.getsockname()[1]
        assert DEFAULT_PORT <= taken < second.getsockname()[1]
        done = oloproof("ui", "--port", taken, "--no-browser", cwd=tmp_path)
    assert (done.returncode, "is in use" in done.stderr) == (2, True)


@pytest.mark.parametrize("option", [["--host", "0.0.0.0"], ["--allow-host", "proxy.test"]])
def test_no_token_is_for_loopback_only(tmp_path, option):
    done = oloproof("ui", "--no-token", "--no-browser", *option, cwd=tmp_path)
    assert (done.returncode, "loopback" in done.stderr) == (2, True)


def test_under_a_sub_path_every_address_carries_it_and_the_token_stays_private(tmp_path):
    with serving(tmp_path, "--base-path", "/tools/evals/") as served, httpx.Client(trust_env=False) as client:
        page = client.get(served.sign_in, follow_redirects=True)
        assert page.url.path == "/tools/evals/runs"
        assert page.text.count('="/') == page.text.count('="/tools/evals/') > 5
        with socket.create_connection((page.url.host, page.url.port)) as connection:
            assert connection.getpeername()[0] == "127.0.0.1"
    token_file = Paths(tmp_path).private / "token"
    assert token_file.read_text() == served.token
    assert sys.platform == "win32" or stat.S_IMODE(token_file.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == []
