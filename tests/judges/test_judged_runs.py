"""`oloproof run` with a rubric judge, end to end."""

import random
import subprocess
import sys

import pytest

from tests.support.commands import oloproof, oloproof_json
from tests.support.judged_project import by_rule, write_judged_project
from tests.support.peer import start_peer
from tests.support.provider import Refuses, Says, mock_provider, verdict
from workbench.store.cases import all_observations
from workbench.store.runs import find_run

KEY = "sk-synthetic-0123456789"
PRICING = [{"model": "mock", "input_per_mtok": 1000, "output_per_mtok": 5000}]


def verdicts(store):
    return [each.measurements.get("polite") for each in all_observations(store, find_run(store, "latest"))]


def test_verdicts_and_their_cost_are_reused_and_failures_are_not(store, tmp_path):
    broken = {"kind 1"}
    with mock_provider(lambda request: Says("", "length") if request.output in broken else by_rule(request)) as server:
        write_judged_project(tmp_path, server.url, pricing=PRICING)
        first = oloproof("run", cwd=tmp_path)
        assert first.returncode == 3
        assert "oloproof labels export" in first.stdout
        assert [each.value for each in verdicts(store)] == [False, None, True, True, False, True, True, True]
        broken.clear()
        oloproof("run", cwd=tmp_path)
    assert [each.output for each in server.requests[8:]] == ["kind 1"]
    assert [(each.rationale, each.cost_usd) for each in verdicts(store)] == [("by rule", pytest.approx(0.2))] * 8
    assert find_run(store, "latest").cache.judgment_hits == 7


def test_a_fifth_of_replies_being_rate_limits_loses_no_case(store, tmp_path):
    draw, limited = random.Random(0), Refuses(429, {"type": "rate_limit_error"}, {"retry-after-ms": "1"})
    unlucky = iter([limited] * 4)

    def busy(request):
        if request.output == "kind 1":
            return next(unlucky, by_rule(request))
        return limited if draw.random() < 0.2 else by_rule(request)

    with mock_provider(busy, latency=0.01) as server:
        oloproof("run", cwd=write_judged_project(tmp_path, server.url, 300, concurrency={"judge": 32}))
    assert [each.value for each in verdicts(store)] == [n % 4 > 0 for n in range(300)]
    assert server.most_in_flight <= 32


def test_a_budget_stops_the_judge(store, tmp_path):
    with mock_provider(by_rule) as server:
        write_judged_project(tmp_path, server.url, 50, pricing=PRICING, budget={"usd": 1}, concurrency={"judge": 1})
        assert oloproof("run", cwd=tmp_path).returncode == 5
    assert 5 <= len(server.requests) <= 6


def test_a_budget_may_be_for_the_judge_alone_and_needs_its_price(tmp_path):
    with mock_provider(by_rule) as server:
        write_judged_project(tmp_path, server.url, budget={"usd": 100})
        unpriced = oloproof("run", cwd=tmp_path)
        assert (unpriced.returncode, server.requests, "has no price" in unpriced.stderr) == (2, [], True)
        write_judged_project(tmp_path, server.url, pricing=PRICING, budget={"usd": 100})
        (tmp_path / "app.py").write_text("def reply(ticket): return 'kind'")
        done = oloproof("run", cwd=tmp_path)
    assert (done.returncode, len(server.requests), "counted its calls as free" in done.stderr) == (3, 8, True)


def test_a_missing_key_stops_before_anything_runs(tmp_path):
    with mock_provider(by_rule) as server:
        write_judged_project(tmp_path, server.url, judge={"provider": "anthropic"})
        done = oloproof("run", cwd=tmp_path, env={"ANTHROPIC_API_KEY": ""})
    assert (done.returncode, server.requests) == (2, [])
    assert "ANTHROPIC_API_KEY is not set" in done.stderr
    assert oloproof_json("runs", cwd=tmp_path)["runs"] == []


def test_a_key_that_the_server_echoes_is_kept_nowhere(store, tmp_path):
    echoes = [
        verdict(True, KEY),
        Says('{"pass": true}', model=KEY),
        Says(f"Your key is {KEY}"),
        Says(None, refusal="x" * 225 + KEY),
        Refuses(400, {"message": f"Bad header: Bearer {KEY}"}),
        Refuses(403, "x" * 190 + KEY * 100),
        Refuses(401, {"message": KEY}),
        Refuses(200, KEY),
    ]
    with mock_provider(lambda request: echoes[int(request.output.split()[1])]) as server:
        write_judged_project(tmp_path, server.url, judge={"api_key_env": "MOCK_PASS"})
        done = oloproof("run", "--json", cwd=tmp_path, env={"MOCK_PASS": KEY})
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".oloproof").rglob("*") if path.is_file())
    assert KEY[:8] not in done.stdout + done.stderr + stored.decode("latin-1")
    assert [each.status for each in verdicts(store)] == ["OK"] * 2 + ["ERROR"] * 6


def test_the_published_generation_example_gives_the_same_numbers_and_validates(peer, tmp_path):
    def published(*arguments, cwd):
        return start_peer(peer, *arguments, cwd=cwd, home=tmp_path / "home").communicate(timeout=120)[0]

    def numbers(run):
        names = ("estimate", "n_total", "n_eligible", "n_observed", "n_missing")
        return {each["metric"]: [each[name] for name in names] for each in run["metrics"]}

    published("init", "example", "--example", "generation", cwd=tmp_path)
    root = tmp_path / "example"
    with subprocess.Popen([sys.executable, root / "judge_server.py", "--port", "0"], stdout=subprocess.PIPE) as judge:
        try:
            project = root / "oloproof.yaml"
            address = judge.stdout.readline().decode().split()[-1]
            project.write_text(project.read_text().replace("http://127.0.0.1:8799/v1", address))
            published("run", cwd=root)
            theirs = oloproof_json("inspect", "latest", cwd=root)
            assert oloproof("run", cwd=root).returncode == 3
        finally:
            judge.terminate()
    ours = oloproof_json("inspect", "latest", cwd=root)
    assert ours["run_id"] != theirs["run_id"]
    assert numbers(theirs)["covers_facts"] == [0.45, 20, 20, 20, 0]
    assert numbers(theirs).items() <= numbers(ours).items()
    oloproof("labels", "export", "latest", "--criterion", "covers_facts", "--sample", 20, "--out", "s.csv", cwd=root)
    subprocess.run([sys.executable, "fill_labels.py", "s.csv"], cwd=root, check=True)
    assert oloproof_json("labels", "import", "s.csv", cwd=root)["judges"][0]["status"] == "validated"
