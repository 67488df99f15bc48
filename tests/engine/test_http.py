import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.commands import oloproof
from tests.support.peer import start_peer
from tests.support.projects import Project
from workbench.actions.starting import start_project
from workbench.records.errors import UsageError

TOKEN = "tok/0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("workbench.engine.retries._FIRST_WAIT_S", 0.001)


@pytest.fixture
def service():
    """Set `reply` to a function of the body and the attempt's number, giving status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((body, self.headers, time.monotonic()))
            status, headers, reply = server.reply(body, sum(each[0] == body for each in server.seen))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def http_project(folder, url, size=4, **http):
    return Project(folder, size=size, system={"name": "api", "version": "1", "http": {"url": url, **http}})


def test_paths_pick_the_output_usage_and_artifacts(tmp_path, service):
    service.reply = lambda n, attempt: (200, {}, {"choices": ["yes"] if n else [], "cost": 0.5, "cited": ["d1"]})
    paths = {"output_path": "choices.0", "usage": {"cost_usd": "cost"}, "artifacts": {"citations/v1": "cited"}}
    project = http_project(tmp_path, service.url, **paths)
    empty, answered, *_ = project.observations()
    assert 'no "choices.0"' in empty.error.message
    assert (answered.output, answered.cost_usd, answered.artifacts[0].payload) == ("yes", 0.5, {"ids": ["d1"]})
    project.run()
    assert len(service.seen) == 5


def test_only_what_may_pass_is_retried_and_retry_after_is_obeyed(tmp_path, service):
    replies = [
        (429, {"Retry-After": "0.4"}, "slow down"),
        (503, {}, "down"),
        (400, {}, "bad"),
        (307, {"Location": service.url + "elsewhere"}, ""),
        (200, {}, b"<html>"),
        (429, {"Retry-After": "86400"}, "tomorrow"),
    ]
    service.reply = lambda n, attempt: (200, {}, "yes") if n == 0 and attempt > 1 else replies[n]
    observations = http_project(tmp_path, service.url, size=6).observations()
    times = [[at for body, _, at in service.seen if body == n] for n in range(6)]
    assert list(map(len, times)) == [2, 4, 1, 1, 1, 1]
    assert times[0][1] - times[0][0] >= 0.4
    assert [each.status for each in observations] == ["OK", *["ERROR"] * 5]


def test_a_slow_server_times_out_and_an_absent_one_errs(tmp_path, service):
    service.reply = lambda n, attempt: (time.sleep(2), (200, {}, "yes"))[1]
    assert http_project(tmp_path, service.url, size=1, timeout_s=0.1).observations()[0].status == "TIMEOUT"
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        (observation,) = http_project(tmp_path, f"http://127.0.0.1:{unheard.getsockname()[1]}", size=1).observations()
    assert "could not be reached" in observation.error.message


def test_a_header_is_sent_but_never_stored_even_when_echoed(tmp_path, service, monkeypatch):
    service.reply = lambda n, attempt: (401 if n else 200, {}, {"you sent": TOKEN})
    project = http_project(tmp_path, service.url, headers={"Authorization": "Bearer ${DESK}", "X-Model": "${MODEL}"})
    with pytest.raises(UsageError, match="DESK is not set"):
        project.run()
    monkeypatch.setenv("DESK", TOKEN)
    monkeypatch.setenv("MODEL", "small")
    project.run()
    assert service.seen[0][1]["Authorization"] == f"Bearer {TOKEN}"
    assert TOKEN.encode() not in project.stored_bytes()
    assert project.calls() == 3
    monkeypatch.setenv("MODEL", "large")
    assert project.calls() == 4


@contextmanager
def example_server(folder, *arguments):
    """Start the example's own server on a free port, and point its project file there."""
    with subprocess.Popen([sys.executable, "server.py", *arguments], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            port = server.stdout.readline().decode().rpartition(":")[2].partition("/")[0]
            config = folder / "oloproof.yaml"
            config.write_text(config.read_text().replace("8765", port))
            yield
        finally:
            server.kill()


def test_our_http_example_ships(tmp_path):
    start_project(tmp_path, "http")
    with example_server(tmp_path, "0"):
        assert oloproof("run", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("example", ["support_bot", "http"])
def test_the_published_examples_are_decided_as_the_published_engine_decides_them(tmp_path, peer, example):
    def decided(text):
        events = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
        return next(each["verdict"]["decisions"] for each in events if each["type"] == "run_decided")

    folder, home = tmp_path / example, tmp_path / "home"
    start_peer(peer, "init", example, "--example", example, cwd=tmp_path, home=home).communicate()
    with example_server(folder, "--port", "0") if example == "http" else nullcontext():
        theirs = start_peer(peer, "run", "--json", cwd=folder, home=home)
        expected = decided(theirs.communicate()[0])
        ours = oloproof("run", "--json", cwd=folder)
    assert ours.returncode == theirs.returncode
    for found, wanted in zip(decided(ours.stdout), expected, strict=True):
        assert [found[key] for key in ("rule_id", "state", "reasons")] == [
            wanted[key] for key in ("rule_id", "state", "reasons")
        ]
        assert found["estimate"] == pytest.approx(wanted["estimate"])
        assert found["interval"] == pytest.approx(wanted["interval"] or found["interval"], abs=1e-9)
