"""The published engine's examples, and random projects, run unchanged by both engines."""

import shutil

import pytest

from tests.support.agreement import assert_same_findings
from tests.support.commands import oloproof, oloproof_json
from tests.support.echoes import random_agent_project, random_rag_project
from tests.support.peer import start_peer
from tests.support.staged import edit
from workbench.actions.intervening import Change, intervene
from workbench.actions.opening import open_project
from workbench.actions.running import read_request, run_request
from workbench.records.errors import UsageError
from workbench.records.interventions import Intervention
from workbench.store.attached import read_attached
from workbench.store.gates import newest_gate
from workbench.store.paths import Paths
from workbench.store.runs import list_runs

SERVE = """\
from server import Handler, ThreadingHTTPServer
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print("port", server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def published(peer, tmp_path, tmp_path_factory):
    """Runs a command of the published engine's in tmp_path."""
    home = tmp_path_factory.mktemp("home")

    def published(*arguments):
        process = start_peer(peer, *arguments, cwd=tmp_path, home=home)
        output, _ = process.communicate(timeout=300)
        assert process.returncode in (0, 1, 3), output

    return published


def run_both(published, folder):
    published("run")
    with open_project(Paths(folder)) as store:
        (theirs,) = list_runs(store)
        ours = run_request(store, read_request(folder / "oloproof.yaml"))
        assert_same_findings(store, ours.run, theirs)
        if ours.gate:
            assert _states(ours.gate) == _states(newest_gate(store, theirs.run_id))
    return ours.run, theirs


def diagnose_both(published, folder, runs, criterion, *changes):
    ours, theirs = runs
    for change in changes:
        value = [f"--{name.replace('_', '-')}={value}" for name, value in change.params.items()]
        kind = change.kind.replace("_", "-")
        published("diagnose", theirs.run_id, "--criterion", criterion, "--intervention", kind, *value)
    with open_project(Paths(folder)) as store:
        found = [intervene(store, read_request(folder / "oloproof.yaml"), ours, criterion, c)[-1] for c in changes]
        assert list(map(_findings, found)) == list(map(_findings, read_attached(store, Intervention, theirs.run_id)))
        with pytest.raises(UsageError, match="was not made by the workbench"):
            intervene(store, read_request(folder / "oloproof.yaml"), theirs, criterion, changes[0])


def _states(gate):
    return {each.rule_id: each.state for each in gate.decisions}


def _findings(report):
    counts = {label: cases for label, cases in report.counts.items() if cases}
    tallies = report.selected, report.recovered, report.confirmed, report.control_passed, report.missing
    return counts, tallies, report.excluded, set(report.cases)


@pytest.mark.parametrize("name", ["blackbox_rag", "support_agent", "triage_agents"])
def test_an_example_gives_the_same_findings(published, tmp_path, name):
    published("init", ".", "--example", name)
    run_both(published, tmp_path)


def test_the_staged_example_gives_the_same_diagnosis(published, tmp_path):
    published("init", ".", "--example", "support_rag")
    diagnose_both(published, tmp_path, run_both(published, tmp_path), "answer_correct", Change("gold_context"))


def test_the_blackbox_example_over_http(peer, published, tmp_path, tmp_path_factory):
    published("init", ".", "--example", "blackbox_rag")
    # Importing the application makes the published package keep a key, so the server gets a folder and a home apart.
    served, home = shutil.copytree(tmp_path, tmp_path_factory.mktemp("server") / "app"), tmp_path_factory.mktemp("home")
    (served / "oloproof.yaml").unlink()
    with start_peer(peer.with_name("python"), "-c", SERVE, cwd=served, home=home) as server:
        try:
            (tmp_path / "oloproof.http.yaml").replace(tmp_path / "oloproof.yaml")
            port = next(line.split()[1] for line in server.stdout if line.startswith("port "))
            edit(tmp_path / "oloproof.yaml", "8766", port)
            run_both(published, tmp_path)
        finally:
            server.kill()


def test_random_trajectories(published, tmp_path):
    run_both(published, random_agent_project(tmp_path, 120))


@pytest.mark.parametrize("chunked", [False, True])
def test_random_retrievals(published, tmp_path, chunked):
    runs = run_both(published, random_rag_project(tmp_path, 60, chunked=chunked))
    if not chunked:
        changes = Change("gold_context"), Change("top_k", 5), Change("reranker", "app:backwards")
        diagnose_both(published, tmp_path, runs, "right", *changes)


@pytest.mark.parametrize(
    ("name", "folder", "feature"),
    [
        ("churn_model", "", '"predictive"'),
        ("predictive", "regression", "predictive_absolute_error"),
        ("conversation", "", "ConversationCompleted"),
        ("stateful-agent", "", "metamorphic"),
        ("rl", "episodes", "episode_return"),
        ("media", "", "media_file"),
        ("simulated-users", "", "simulated_user"),
    ],
)
def test_an_example_that_we_cannot_run_is_refused_by_name(published, tmp_path, name, folder, feature):
    published("init", ".", "--example", name)
    done = oloproof("run", cwd=tmp_path / folder)
    assert (done.returncode, feature in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_the_scores_example_is_imported(published, tmp_path):
    published("init", ".", "--example", "second-opinion")
    document = oloproof_json("scores", "import", "before.csv", "after.csv", cwd=tmp_path)
    assert len(document["runs"]) == 2
