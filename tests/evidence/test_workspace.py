"""Tokens, roles and evidence pages."""

import re
import subprocess

import httpx
import pytest

from tests.support.commands import OLOPROOF, oloproof, oloproof_json
from tests.support.crawling import crawl
from tests.support.sharing import CANARIES, outgoing
from workbench.actions.workspace import create_token, open_workspace, revoke_token, session_for
from workbench.records.errors import UsageError
from workbench.store.paths import Paths
from workbench.web.workspace import create_workspace

OPEN = {"static", "workspace.sign_in", "workspace.evidence_page"}
PUBLISHING = {"workspace.publish", "workspace.withdraw"}
ANY_ROLE = {"workspace.push", "workspace.sign_out"}


def client_of(workspace, role=None):
    headers = {"Authorization": f"Bearer {workspace.tokens[role]}"} if role else {}
    return httpx.Client(base_url=workspace.url, headers=headers, trust_env=False)


def every_route(workspace, project):
    for rule in workspace.app.url_map.iter_rules():
        name = project.selection.id if "/candidates/" in rule.rule else project.runs["sloppy"].run_id
        arguments = {
            each: {"name": name, "filename": "app.css", "form": "csv"}.get(each, "1") for each in rule.arguments
        }
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield rule.endpoint, method, rule.build(arguments)[1]


def public_path(workspace, selection_id):
    page = client_of(workspace, "member").get(f"/candidates/{selection_id}").text
    return next(iter(re.findall(r'href="(/evidence/[^"]+)"', page)), None)


@pytest.mark.parametrize("stranger", [{}, {"Authorization": "Bearer olo_guess"}])
def test_every_route_needs_a_token(project, workspace, stranger):
    workspace.push(project.files)
    before, client = workspace.data(), client_of(workspace)
    for endpoint, method, path in every_route(workspace, project):
        response = client.request(method, path, headers=stranger, params={"token": workspace.tokens["owner"]})
        expected = {"static": 200, "workspace.evidence_page": 404}.get(endpoint, 401)
        assert response.status_code == expected, path
        assert "thrifty" not in response.text
    assert workspace.data() == before


@pytest.mark.parametrize("role", ["member", "admin", "owner"])
def test_every_route_with_each_role(project, workspace, role):
    workspace.push(project.files)
    before, client, wrote = workspace.data(), client_of(workspace, role), set()
    for endpoint, method, path in every_route(workspace, project):
        if endpoint in OPEN:
            continue
        status = client.request(method, path).status_code
        if method == "GET":
            local_only = endpoint.startswith(("imports.", "labelling."))
            assert status == 403 if local_only else status in (200, 302, 400, 404), path
        elif status != 403:
            assert status in (303, 400), path
            wrote.add(endpoint)
    assert wrote == ANY_ROLE | (set() if role == "member" else PUBLISHING)
    assert workspace.data() == before


def test_its_pages_open_and_offer_nothing_that_it_would_refuse(project, workspace):
    client = workspace.app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {workspace.tokens['member']}"
    assert "oloproof push" in client.get("/runs").text
    workspace.push(project.files)
    pages = crawl(client, each_kind=1)
    pages["new"] = client.get("/candidates/new", query_string={"run": [each.run_id for each in project.runs.values()]})
    assert {address: each.status_code for address, each in pages.items() if each.status_code != 200} == {}
    for address, response in pages.items():
        forms = re.findall(r'<form[^>]*method="post".*?</form>', response.text, re.DOTALL)
        assert [each for each in forms if "<button" in each and "/sign-out" not in each] == [], address


def test_an_evidence_page_is_public_from_publishing_until_withdrawal(project, workspace):
    workspace.push(project.files)
    name, anyone = project.selection.id, client_of(workspace)
    client_of(workspace, "member").post(f"/candidates/{name}/publish")
    assert public_path(workspace, name) is None

    client_of(workspace, "admin").post(f"/candidates/{name}/publish")
    path = public_path(workspace, name)
    page = anyone.get(path)
    assert (page.status_code, page.headers["Cache-Control"]) == (200, "no-store")
    assert "noindex" in page.headers["X-Robots-Tag"]
    assert len(path) > 40
    for shown in ("Reported by the developer", project.selection.answer, "98.3", "success-floor", *project.runs):
        assert shown in page.text
    assert all(run.run_id in page.text for run in project.runs.values())
    assert "<a " not in page.text
    assert anyone.get(f"/evidence/{name}").status_code == anyone.get(path[:-1]).status_code == 404

    client_of(workspace, "member").post(f"/candidates/{name}/withdraw")
    client_of(workspace, "owner").post(f"/candidates/{name}/publish")
    assert anyone.get(path).status_code == 200
    client_of(workspace, "owner").post(f"/candidates/{name}/withdraw")
    assert anyone.get(path).status_code == 404
    client_of(workspace, "owner").post(f"/candidates/{name}/publish")
    assert public_path(workspace, name) != path
    assert anyone.get(path).status_code == 404


def test_the_page_shows_no_content_even_when_the_workspace_holds_it(project, workspace):
    workspace.push(outgoing(project.store, project.selection, *{each for needs in CANARIES for each in needs}))
    client_of(workspace, "owner").post(f"/candidates/{project.selection.id}/publish")
    assert "CANARY_input" in client_of(workspace, "member").get("/runs/latest/cases").text
    assert (
        "CANARY" not in client_of(workspace).get(public_path(workspace, project.selection.id)).raise_for_status().text
    )


def test_a_session_cannot_push_and_ends_with_its_token(workspace):
    browser, secret = client_of(workspace), workspace.tokens["admin"]
    assert browser.post("/sign-in", data={"token": "olo_guess"}).status_code == 401
    signed_in = browser.post("/sign-in", data={"token": f" {secret}\n", "then": "/candidates?page=1"})
    assert signed_in.headers["Location"] == "/candidates?page=1"
    assert secret not in signed_in.headers["Set-Cookie"]
    assert "HttpOnly" in signed_in.headers["Set-Cookie"]
    assert browser.get("/runs").status_code == 200
    assert browser.post("/api/push").status_code == 401
    assert browser.post("/candidates/x/publish", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    with open_workspace(workspace.folder) as store:
        revoke_token(store, "the admin")
        create_token(store, "the admin", "admin")
    assert browser.get("/runs").status_code == client_of(workspace, "admin").get("/api/runs").status_code == 401


@pytest.mark.parametrize("then", ["//team.invalid", "/\\team.invalid", "https://team.invalid", "/\t/team.invalid", ""])
def test_signing_in_leads_to_no_other_site(workspace, then):
    response = client_of(workspace).post("/sign-in", data={"token": workspace.tokens["member"], "then": then})
    assert response.headers["Location"] == "/"


def test_behind_a_tls_proxy_under_a_sub_path(project, workspace):
    workspace.push(project.files)
    client, name = create_workspace(Paths(workspace.folder), ["team.test"]).test_client(), project.selection.id
    proxied = {"base_url": "http://team.test/evals", "headers": {"X-Forwarded-Proto": "https"}}
    signed_in = client.post("/sign-in", data={"token": workspace.tokens["owner"], "then": "/runs"}, **proxied)
    assert signed_in.location == "/evals/runs"
    assert "Secure" in signed_in.headers["Set-Cookie"]
    client.post(f"/candidates/{name}/publish", **proxied)
    assert "https://team.test/evals/evidence/" in client.get(f"/candidates/{name}", **proxied).text
    assert client.get("/runs", base_url="http://other.test").status_code == 400


def test_the_commands_make_list_and_revoke_tokens_for_a_running_workspace(tmp_path):
    arguments = [*OLOPROOF, "workspace", "serve", "team", "--port", "0"]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            made = oloproof("workspace", "token", "create", "team", "ci", "--role", "Admin", cwd=tmp_path)
            secret = made.stdout.strip()
            client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {secret}"}, trust_env=False)
            assert client.get("/api/runs").status_code == 200
            (listed,) = oloproof_json("workspace", "token", "list", "team", cwd=tmp_path)["tokens"]
            assert (listed["name"], listed["role"], len(listed)) == ("ci", "admin", 3)
            kept = b"".join(file.read_bytes() for file in (tmp_path / "team").rglob("*") if file.is_file())
            assert secret.encode() not in kept
            assert session_for(secret).encode() not in kept
            oloproof_json("workspace", "token", "revoke", "team", "ci", cwd=tmp_path)
            assert client.get("/api/runs").status_code == 401
        finally:
            server.terminate()


def test_a_project_is_not_served_as_a_workspace_and_slips_are_named(project, workspace, tmp_path):
    with pytest.raises(UsageError, match="is a project"):
        open_workspace(project.root, create=True)
    with pytest.raises(UsageError, match="is no workspace"):
        open_workspace(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
    with open_workspace(workspace.folder) as store:
        with pytest.raises(UsageError, match="already has a token"):
            create_token(store, "the owner", "member")
        with pytest.raises(UsageError, match="No token is named"):
            revoke_token(store, "nobody")


def test_signing_in_publishing_and_signing_out_in_a_browser(project, workspace, page):
    workspace.push(project.files)
    page.goto(f"{workspace.url}/candidates/{project.selection.id}")
    page.get_by_label("Your token").fill(workspace.tokens["owner"])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Publish").click()
    public = page.locator("#public-address").inner_text()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("heading", name="Sign in to this workspace").wait_for()
    page.faults[:] = [each for each in page.faults if "401" not in each]
    page.goto(public)
    assert page.get_by_role("heading", level=1).inner_text() == project.selection.answer
