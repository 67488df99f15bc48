"""A project with a canary in every field that can hold content, and a workspace to push it to."""

import hashlib
import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from tests.support.runs import CRASH, EXCLUDED, UNJUDGED, build
from workbench import __version__
from workbench.actions.gating import conclude_run
from workbench.actions.pushing import Destination, prepare, send
from workbench.actions.selecting import select_runs
from workbench.actions.workspace import create_token, open_workspace
from workbench.records.cases import Artifact, Case, Fault
from workbench.records.digests import digest
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy, Rule
from workbench.records.runs import Provenance, System
from workbench.records.selection import Objective, document_digest, id_for
from workbench.records.suites import suite_of
from workbench.store.bundles import save_selection
from workbench.store.paths import Paths
from workbench.web.listening import address, listen
from workbench.web.server import make_server
from workbench.web.workspace import create_workspace

SIZE = 120
POLICY = Policy(
    (
        Rule("success-floor", "success", threshold=0.8, description="CANARY_description"),
        Rule("few-steps", "steps", direction="max", threshold=9),
    )
)
CHEAPEST = Objective("cost_per_task", "minimize", cap=2)

# By the egress categories that together let them leave.
CANARIES = {
    ("raw_inputs",): {"id", "input", "expected", "metadata", "group", "suite"},
    ("raw_outputs",): {"output"},
    ("judge_rationales",): {"rationale", "detail"},
    ("artifacts",): {"artifact", "tool"},
    ("error_detail",): {"errortype", "errormessage", "errordetail", "evaluatorerror", "reason"},
    ("system_config",): {"config", "rubric", "model", "file", "sourcetool"},
    ("judge_rationales", "raw_inputs", "raw_outputs", "artifacts", "system_config"): {"quotation"},
}


def canary_run(store, name, successes, cost, policy=POLICY, clustered=True, **header):
    cases = [
        Case(f"CANARY_id-{i}", f"CANARY_input {i}", "CANARY_expected", {"topic": f"CANARY_metadata {i % 2}"}, group)
        for i in range(SIZE)
        for group in [f"CANARY_group {i}" if clustered else None]
    ]
    run, cases, observations = build(
        {
            "success": [CRASH, *(i < successes for i in range(1, SIZE))],
            "polite": [True, UNJUDGED, EXCLUDED, *(i % 7 > 0 for i in range(3, SIZE))],
        },
        cases=cases,
        usage={"cost_usd": [cost + i % 5 / 100 for i in range(SIZE)], "latency_ms": [50.0 + i for i in range(SIZE)]},
        outputs=[f"CANARY_output {i}" for i in range(SIZE)],
        specs=[MetricSpec("steps", "mean", source="agent_steps", cap=10)],
        system=System(name, "1", {"prompt": "CANARY_config"}, digest("system", name)),
        suite=suite_of("CANARY_suite", cases),
        slices=("metadata.topic", "first_tool"),
        reason="CANARY_reason",
        extras={"note": "CANARY_extras"},
        provenance=Provenance(__version__, "ab" * 20, False, "CANARY_file", digest("file", name), "CANARY_sourcetool"),
        **header,
    )
    plain, judge = run.evaluators
    judge = replace(judge, judge=True, model="CANARY_model", config={"rubric": "CANARY_rubric"})
    run = replace(run, evaluators=(replace(plain, type="exact_match"), judge))
    store.writer.put_suite(run.suite, cases)
    store.writer.put_run(run)
    store.writer.add_observations(run, [_with_canaries(each) for each in observations])
    return conclude_run(store, run, policy)[0]


def _with_canaries(observation):
    if observation.error:
        return replace(observation, error=Fault("CANARY_errortype", "CANARY_errormessage", "CANARY_errordetail"))
    success, polite = observation.measurements.values()
    words = {"rationale": "CANARY_rationale", "detail": {"raw": "CANARY_detail"}}
    polite = replace(polite, **({"rationale": "CANARY_evaluatorerror"} if polite.status == "ERROR" else words))
    steps = [{"kind": "tool_call", "tool_name": "CANARY_tool", "arguments": "CANARY_artifact"}]
    trajectory = {"steps": steps * (1 + observation.position % 3), "truncated": observation.position == 9}
    return replace(
        observation,
        measurements={"success": replace(success, rationale="CANARY_quotation"), "polite": polite},
        artifacts=(Artifact("agent_trajectory/v1", trajectory),),
    )


def canary_selection(store):
    """Saved. `thrifty` wins, `thorough` is the runner-up and `sloppy` fails. Returns it and the runs by name."""
    candidates = {"thorough": (118, 1.2), "thrifty": (115, 0.4), "sloppy": (70, 0.1)}
    runs = {name: canary_run(store, name, *numbers) for name, numbers in candidates.items()}
    return save_selection(store.paths, select_runs(store, runs, POLICY, CHEAPEST)).selection, runs


def edited(files, path, change):
    """With one JSON file changed in place by `change`."""
    document = json.loads(files[path])
    change(document)
    return files | {path: json.dumps(document).encode()}


def _seal_selection(document):
    document["digest"] = document_digest(document)
    document["id"] = id_for(document["digest"])


def save_edited(project, change):
    """The folder of a copy of the project's saved selection, changed on disk and given a new digest."""
    bundles = project.store.paths.bundles
    document = json.loads((bundles / project.selection.id / "selection.json").read_bytes())
    change(document)
    _seal_selection(document)
    (folder := bundles / document["id"]).mkdir()
    (folder / "selection.json").write_text(json.dumps(document), "utf-8")
    return folder


def resealed(files):
    """As a forger would leave it: with the selection's digest and the bundle's own made good."""

    def seal_manifest(document):
        others = {path: text for path, text in files.items() if path != "bundle.json"}
        document["files"] = {path: f"sha256:{hashlib.sha256(text).hexdigest()}" for path, text in others.items()}
        if "selection.json" in files:
            document["id"] = json.loads(files["selection.json"])["id"]
        document["digest"] = digest("bundle", document | {"digest": ""})

    if "selection.json" in files:
        files = edited(files, "selection.json", _seal_selection)
    return edited(files, "bundle.json", seal_manifest)


def outgoing(store, subject, *egress):
    return prepare(store, subject, Destination(None, frozenset(egress)))


@dataclass
class Workspace:
    folder: Path
    url: str
    tokens: dict
    app: object

    def push(self, files, role="member"):
        return send(files, self.url, self.tokens[role])

    def data(self):
        """Every row and every saved file, without the mark that open pages poll and what a diagnosis remembers."""
        passing = ("'revision'", 'INTO "derived_fields"', "'diagnosis'")
        paths = Paths(self.folder)
        with closing(sqlite3.connect(paths.evidence)) as db:
            rows = [line for line in db.iterdump() if not any(each in line[:80] for each in passing)]
        return rows, {file: file.read_bytes() for file in paths.bundles.rglob("*") if file.is_file()}


@contextmanager
def workspace_at(folder):
    """A real server on loopback, in a thread, with a token for each role."""
    with open_workspace(folder, create=True) as store:
        tokens = {role: create_token(store, f"the {role}", role) for role in ("owner", "admin", "member")}
    app = create_workspace(store.paths)
    with served(app) as url:
        yield Workspace(store.paths.root, url, tokens, app)


@contextmanager
def served(app):
    with listen("127.0.0.1", 0) as listener:
        server = make_server(app, listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield address(listener).rstrip("/")
        finally:
            server.task_dispatcher.shutdown()
            server.trigger.pull_trigger(lambda: [each.close() for each in list(server._map.values())])
            thread.join(10)
