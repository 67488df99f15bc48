"""A real client and a real workspace, on loopback."""

import gzip
import json
import re
import shlex
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from flask import Flask, redirect

from tests.support.browser import client_for
from tests.support.commands import oloproof, oloproof_json
from tests.support.crawling import text_of
from tests.support.decided import floor
from tests.support.runs import store_run
from tests.support.sharing import (
    CHEAPEST,
    POLICY,
    canary_run,
    edited,
    outgoing,
    resealed,
    save_edited,
    served,
)
from workbench.actions.gating import gate_run
from workbench.actions.pushing import RefusedError, UnreachableError, credentials, destination_of, send
from workbench.actions.selecting import select_runs
from workbench.analysis.evidence import packing
from workbench.analysis.evidence.packing import TooLargeError, packed
from workbench.records.errors import UsageError
from workbench.records.gates import Decision, Gate
from workbench.records.metrics import Interval, Metric
from workbench.records.policy import Policy, State
from workbench.records.workspace import MAX_UNPACKED_BYTES
from workbench.store.bundles import save_selection
from workbench.store.gates import add_gate
from workbench.web import workspace as routes

LENIENT = Policy((floor("success", 0.3),))


def get(workspace, path):
    return httpx.get(workspace.url + path, headers=bearer(workspace), trust_env=False).raise_for_status()


def post(workspace, body):
    return httpx.post(f"{workspace.url}/api/push", content=body, headers=bearer(workspace), trust_env=False)


def bearer(workspace):
    return {"Authorization": f"Bearer {workspace.tokens['member']}"}


def refusal(workspace, files):
    before = workspace.data()
    with pytest.raises(RefusedError) as raised:
        workspace.push(files)
    assert workspace.data() == before
    return str(raised.value)


def without_run(files, run):
    return resealed({path: text for path, text in files.items() if run.run_id not in path})


def test_a_pushed_selection_is_listed_and_reads_as_it_does_locally(project, workspace):
    (project.root / "oloproof.yaml").write_text(f"workspace: {workspace.url}/\npredictive: {{}}\n")
    token, name = {"OLOPROOF_TOKEN": workspace.tokens["member"]}, project.selection.id
    done = oloproof("push", "--selection", project.selection.digest, cwd=project.root, env=token)
    assert done.returncode == 0, done.stderr
    assert f"{workspace.url}/candidates/{name}" in done.stdout

    local = client_for(project.root)
    assert name in get(workspace, "/candidates").text
    assert get(workspace, f"/api/candidates/{name}").json() == local.get(f"/api/candidates/{name}").json
    there, here = (
        text_of(each.text) for each in (get(workspace, f"/candidates/{name}"), local.get(f"/candidates/{name}"))
    )
    findings = here.index("Why the others lost")
    assert there[:findings] == here[:findings]
    for run in project.runs.values():
        there, here = get(workspace, f"/api/runs/{run.run_id}").json(), local.get(f"/api/runs/{run.run_id}").json
        assert (there["metrics"], there["outcomes"]) == (here["metrics"], here["outcomes"])
        assert there["verdict"]["decisions"] == here["verdict"]["decisions"]


def test_runs_pushed_with_and_without_content_still_pair(project, workspace):
    first, second = project.runs["thrifty"], project.runs["thorough"]
    workspace.push(outgoing(project.store, first))
    receipt = workspace.push(outgoing(project.store, project.selection, "raw_inputs", "artifacts"))
    assert (len(receipt.new_runs), receipt.new_selection) == (2, True)
    path = f"/api/compare?candidate={first.run_id}&baseline={second.run_id}"
    assert get(workspace, path).json()["differences"] == client_for(project.root).get(path).json["differences"]
    assert "CANARY" not in get(workspace, f"/api/runs/{first.run_id}/cases").text
    assert get(workspace, f"/api/runs/{second.run_id}").json()["slice_metrics"]


def swap_winner(selection):
    selection["selected"], selection["runner_up"] = selection["runner_up"], selection["selected"]


FORGERIES = {
    "outcome": lambda selection: selection.update(outcome="none_qualifies"),
    "answer": lambda selection: selection.update(answer="sloppy is selected."),
    "summary": lambda selection: selection["candidates"][2].update(summary="Nearly."),
    "selected": swap_winner,
    "level": lambda selection: selection.update(level=0.95),
    "threshold": lambda selection: selection["policy"]["rules"][0].update(threshold=0.1),
    "loser dropped": lambda selection: selection["candidates"].pop(),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_an_edited_selection_is_refused_with_or_without_a_new_digest(project, workspace, forgery):
    files = edited(project.files, "selection.json", FORGERIES[forgery])
    assert "selection.json" in refusal(workspace, files)
    assert "selection.json" in refusal(workspace, resealed(files))


def test_a_selection_needs_each_run_in_the_push_or_in_the_workspace(project, workspace):
    absent = project.runs["sloppy"]
    assert f"oloproof push {absent.run_id}" in refusal(workspace, without_run(project.files, absent))
    workspace.push(outgoing(project.store, absent))
    assert workspace.push(without_run(project.files, absent)).new_selection


@pytest.mark.parametrize("policy", [None, LENIENT])
def test_the_refusal_over_a_policy_gives_commands_that_mend_it(store, workspace, policy):
    runs = {"thrifty": canary_run(store, "thrifty", 115, 0.4), "sloppy": canary_run(store, "sloppy", 70, 0.1, policy)}
    selection = save_selection(store.paths, select_runs(store, runs, POLICY, CHEAPEST)).selection
    workspace.push(outgoing(store, runs["sloppy"]))
    (command,) = re.findall(r"^  oloproof (.*)", refusal(workspace, outgoing(store, selection)), re.MULTILINE)
    assert oloproof_json(*shlex.split(command), cwd=store.paths.root, exit_code=1)["run_id"] == runs["sloppy"].run_id
    receipt = workspace.push(outgoing(store, selection))
    assert (receipt.new_selection, receipt.new_gates) == (True, (runs["sloppy"].run_id,))


def test_a_selection_cannot_claim_a_judge_that_its_runs_lacked(project, workspace):
    forged = edited(project.files, "selection.json", lambda each: each["candidates"][1]["judges"][0].update(holds=[]))
    assert "another standing" in refusal(workspace, resealed(forged))


@pytest.mark.parametrize(
    "change",
    [
        lambda each: each["candidates"][1]["judges"][0].update(remedy="This judge is fine."),
        lambda each: each["policy"]["rules"][0].update(description="Agreed with the board."),
        lambda each: each.update(answer="sloppy is selected."),
    ],
)
def test_a_sentence_edited_on_disk_is_not_kept_even_with_a_new_digest(project, workspace, change):
    before, token = workspace.data(), {"OLOPROOF_TOKEN": workspace.tokens["member"]}
    folder = save_edited(project, change)
    done = oloproof("push", "--selection", folder.name, "--to", workspace.url, cwd=project.root, env=token)
    assert done.returncode == 2, done.stdout + done.stderr
    assert workspace.data() == before


def test_a_push_in_another_versions_words_is_refused_by_version(project, workspace):
    forged = edited(project.files, "selection.json", lambda each: each.update(answer="As it was once put."))
    forged = edited(forged, "bundle.json", lambda each: each.update(workbench_version="0.0.1"))
    assert "version 0.0.1" in refusal(workspace, resealed(forged))


def test_a_runs_metrics_and_gate_are_not_trusted(project, workspace):
    run = project.runs["sloppy"]
    files, header = outgoing(project.store, run), f"runs/{run.run_id}/header.json"
    for where, change in {
        "gate.release_action": lambda each: each["gate"].update(release_action="ALLOW"),
        "gate.origin": lambda each: each["gate"].update(origin="published"),
        "run.metrics[success].estimate": lambda each: each["run"]["metrics"][0].update(estimate=0.99),
        "lacks its zone": lambda each: each["run"].update(created_at="2020-01-01T00:00:00"),
    }.items():
        assert where in refusal(workspace, resealed(edited(files, header, change)))


def test_calling_a_run_published_does_not_get_its_verdict_believed(store, workspace):
    figures = {"metric": "success", "estimate": 0.99, "interval": Interval(0.95, 1), "method": "betting@1"}
    run = store_run(store, {"success": [False] * 40}, origin="published", metrics=(Metric(**figures),))
    passed = Decision(**figures, rule_id="success-floor", state=State.PASS, threshold=0.3)
    verdict = {"release_action": "ALLOW", "exit_code": 0, "decisions": (passed,), "policy": LENIENT}
    add_gate(store, Gate(id="theirs", run_id=run.run_id, origin="published", **verdict))
    assert "computed its own" in workspace.push(outgoing(store, run)).notes[0]
    held = get(workspace, f"/api/runs/{run.run_id}").json()
    assert (held["metrics"][0]["estimate"], held["verdict"]["release_action"]) == (0, "BLOCK")


def test_repeated_and_simultaneous_pushes_keep_it_once(project, workspace):
    with ThreadPoolExecutor(3) as pool:
        receipts = list(pool.map(workspace.push, [project.files] * 3))
    assert sorted(len(each.new_runs) for each in receipts) == [0, 0, 3]
    before = workspace.data()
    again = workspace.push(outgoing(project.store, project.selection, "raw_inputs", "raw_outputs", "system_config"))
    assert (again.new_runs, again.new_gates, again.new_selection) == ((), (), False)
    assert workspace.data() == before


def test_an_old_push_does_not_bring_back_an_old_gate(project, workspace):
    run = project.runs["sloppy"]

    def action():
        return get(workspace, f"/api/runs/{run.run_id}").json()["verdict"]["release_action"]

    workspace.push(project.files)
    gate_run(project.store, run, LENIENT)
    workspace.push(outgoing(project.store, run))
    workspace.push(project.files)
    assert action() == "ALLOW"
    gate_run(project.store, run, POLICY)
    workspace.push(outgoing(project.store, run))
    assert action() == "BLOCK"


def test_no_push_alters_a_held_run(project, workspace):
    run = project.runs["sloppy"]
    workspace.push(outgoing(project.store, run))
    better = canary_run(project.store, "sloppy", 119, 0.1, run_id=run.run_id, created_at=run.created_at)
    assert "never changes" in refusal(workspace, outgoing(project.store, better))


def test_an_interrupted_or_mangled_push_stores_nothing(project, workspace):
    before, body = workspace.data(), packed(project.files)
    head = f"POST /api/push HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(workspace.url).port)) as connection:
        connection.sendall(f"{head}Authorization: {bearer(workspace)['Authorization']}\r\n\r\n".encode() + body[:-50])
    for mangled in (b"", body[:-50], b"plain", gzip.compress(b"\xc1"), gzip.compress(b"\x80"), gzip.compress(b"\x01")):
        assert post(workspace, mangled).status_code == 400
    assert workspace.data() == before
    assert workspace.push(project.files).new_selection


def test_size_is_limited_before_and_after_unpacking(project, workspace, monkeypatch):
    before, megabyte = workspace.data(), gzip.compress(bytes(2**20))
    assert post(workspace, megabyte * (MAX_UNPACKED_BYTES // 2**20 + 1)).json()["kind"] == "too_large"
    monkeypatch.setattr(routes, "MAX_PUSH_BYTES", 1000)
    assert "at most" in refusal(workspace, project.files)
    monkeypatch.setattr(packing, "MAX_PUSH_BYTES", 1000)
    with pytest.raises(TooLargeError):
        workspace.push(project.files)
    assert workspace.data() == before


@pytest.mark.parametrize(
    "address",
    ["http://team.invalid", "http://localhost.invalid", "team.invalid", "https://me:secret@team.invalid", "http://["],
)
def test_an_address_that_would_expose_the_token_is_refused_before_anything_is_sent(store, address):
    with pytest.raises(UsageError, match="https://") as raised:
        destination_of(store, None, address)
    assert "secret" not in str(raised.value)


def test_a_missing_address_or_token_is_named(store, monkeypatch):
    monkeypatch.delenv("OLOPROOF_TOKEN", raising=False)
    for address, named in ((None, "--to URL"), ("http://localhost:1", "OLOPROOF_TOKEN is not set")):
        with pytest.raises(UsageError, match=named):
            credentials(destination_of(store, None, address))


def test_the_token_goes_through_no_proxy_and_follows_no_redirect(project, workspace, monkeypatch):
    seen, other = [], Flask(__name__)

    @other.before_request
    def answer():
        seen.append(1)
        return redirect(f"{workspace.url}/api/push", 307)

    before = workspace.data()
    with served(other) as url:
        with pytest.raises(RefusedError, match="redirects"):
            send(project.files, url, workspace.tokens["member"])
        assert workspace.data() == before
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert workspace.push(project.files).new_selection
    assert len(seen) == 1


@pytest.mark.parametrize(("status", "remedy"), [(413, "size limit"), (502, "is running"), (504, "longer timeout")])
def test_a_proxys_own_error_gets_its_own_remedy(project, status, remedy):
    proxy = Flask(__name__)
    proxy.add_url_rule("/api/push", "push", lambda: ("<h1>Error</h1>", status), methods=["POST"])
    with served(proxy) as url, pytest.raises(UnreachableError, match=remedy):
        send(project.files, url, "token")


def test_another_servers_answer_is_never_success_and_cannot_steer_the_terminal(project):
    other = Flask(__name__)
    other.add_url_rule("/site/api/push", "site", lambda: "<h1>Welcome</h1>", methods=["POST"])
    other.add_url_rule("/api/push", "push", lambda: (json.dumps({"message": "\x1b[2Jno"}), 400), methods=["POST"])
    with served(other) as url:
        with pytest.raises(UnreachableError, match="not as a workspace does"):
            send(project.files, f"{url}/site", "token")
        done = oloproof("push", "latest", "--to", url, cwd=project.root, env={"OLOPROOF_TOKEN": "token"})
    assert done.returncode == 2
    assert "\\u001b[2Jno" in done.stderr
