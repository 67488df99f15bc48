"""What leaves a project, and what does not."""

import gzip
import json
import re
from typing import get_args

import pytest
from msgspec.structs import asdict

from tests.support.browser import client_for
from tests.support.commands import oloproof_json
from tests.support.runs import store_run
from tests.support.sharing import CANARIES, POLICY, canary_run, outgoing, served
from workbench.actions.exporting import export
from workbench.actions.importing import import_files
from workbench.actions.reporting import report_of
from workbench.actions.selecting import candidate_names
from workbench.analysis.evidence.allow_list import Disclosure, allowed, allowed_cases
from workbench.analysis.evidence.packing import unpacked
from workbench.project.config import Egress
from workbench.records.cases import Case, Measurement, Observation
from workbench.records.digests import digest
from workbench.records.gates import Decision
from workbench.records.jsontext import to_json
from workbench.records.policy import Policy, Rule
from workbench.records.runs import Run, System
from workbench.store.exports import read_folder
from workbench.store.gates import newest_gate
from workbench.store.paths import Paths
from workbench.store.runs import read_values
from workbench.store.store import Store
from workbench.web.offline import report_page

EVERY_CATEGORY = get_args(Egress.__value__)


def canaries_in(text):
    return set(re.findall(r"CANARY_([a-z]+)", text))


def text_of(files):
    return b"".join(files.values()).decode()


def plain_digests(project):
    for run in project.runs.values():
        gate = newest_gate(project.store, run.run_id)
        yield from (run.suite.digest, run.suite.layout, run.system.digest, run.provenance.source_digest)
        yield from (gate.id, gate.policy_digest, *(each.digest for each in run.evaluators))


def assert_gives_nothing_away(text, project):
    assert canaries_in(text) == set()
    assert [each for each in plain_digests(project) if each[7:19] in text] == []


def test_the_bytes_on_the_wire_are_the_dry_runs_and_hold_no_content(project, workspace, monkeypatch):
    bodies = []

    def recorder(environ, start_response):
        bodies.append(environ["wsgi.input"].read())
        environ["wsgi.input"].seek(0)
        return workspace.app(environ, start_response)

    monkeypatch.setenv("OLOPROOF_TOKEN", workspace.tokens["member"])
    with served(recorder) as url:
        push = ("push", "--selection", project.selection.id, "--to", url)
        shown = oloproof_json(*push, "--dry-run", cwd=project.root)
        assert bodies == []
        oloproof_json(*push, cwd=project.root)
    assert {path: text.decode() for path, text in unpacked(bodies[0]).items()} == shown["files"]
    assert shown["bytes"] == len(bodies[0])
    assert_gives_nothing_away(gzip.decompress(bodies[0]).decode(errors="replace"), project)


@pytest.mark.parametrize("egress", [*((each,) for each in EVERY_CATEGORY), EVERY_CATEGORY])
def test_each_category_opens_only_its_own_fields(project, egress):
    expected = {name for needs, names in CANARIES.items() if set(needs) <= set(egress) for name in names}
    assert canaries_in(text_of(outgoing(project.store, project.runs["thrifty"], *egress))) == expected


def test_a_default_export_report_and_evidence_page_hold_no_content(project, tmp_path):
    (project.root / "oloproof.yaml").write_text("egress: [raw_inputs, raw_outputs]\n")
    for number, name in enumerate((project.selection.id, project.runs["sloppy"].run_id)):
        export(project.store, name, tmp_path / str(number))
        assert_gives_nothing_away(text_of(read_folder(tmp_path / str(number))), project)
        assert_gives_nothing_away(report_page(report_of(project.store, name)), project)
    page = client_for(project.root).get(f"/candidates/{project.selection.id}/evidence.html")
    assert page.headers["Content-Disposition"].startswith("attachment")
    assert "Reported by the developer" in page.text
    assert_gives_nothing_away(page.text, project)


def test_content_is_there_when_asked_for(project, tmp_path):
    export(project.store, project.selection.id, tmp_path / "all", include_content=True)
    assert canaries_in(text_of(read_folder(tmp_path / "all"))) == set().union(*CANARIES.values())
    report = report_page(report_of(project.store, project.selection.id, include_content=True))
    assert canaries_in(report) >= {"id", "input", "expected", "output", "rationale", "errormessage"}


def test_a_field_added_later_stays_behind(project):
    class LaterRun(Run, frozen=True, kw_only=True):
        notes: str = "CANARY_later"

    class LaterDecision(Decision, frozen=True, kw_only=True):
        example: str = "CANARY_later"

    class LaterCase(Case, frozen=True):
        source: str = "CANARY_later"

    class LaterObservation(Observation, frozen=True):
        trace: str = "CANARY_later"

    class LaterMeasurement(Measurement, frozen=True):
        quote: str = "CANARY_later"

    run, everything = project.runs["thrifty"], Disclosure(frozenset(EVERY_CATEGORY))
    records = (LaterRun(**asdict(run)), LaterDecision(**asdict(newest_gate(project.store, run.run_id).decisions[0])))
    observations = iter([LaterObservation(0, measurements={"polite": LaterMeasurement(True)})])
    cases = list(allowed_cases(read_values(project.store, run), [LaterCase("a")], observations, everything))
    assert "CANARY_later" in to_json(records)
    assert "CANARY_later" not in to_json([allowed(records, everything), cases])


def test_the_slice_that_a_rule_names_does_not_leave(store):
    sliced = Rule("no-worse", "success", "non_inferiority", margin=0.1, scope="slice/metadata.topic=CANARY_metadata 1")
    run = canary_run(store, "one", 110, 1, Policy((*POLICY.rules, sliced)))
    assert canaries_in(text_of(outgoing(store, run))) == set()


def test_keyed_digests_agree_within_a_project_and_not_across_projects(project, store):
    def identity(store, run):
        files = outgoing(store, run)
        suite = json.loads(files[f"runs/{run.run_id}/header.json"])["run"]["suite"]["digest"]
        return suite, json.loads(files[f"runs/{run.run_id}/measurements.jsonl"].splitlines()[0])["id"]

    first, second = (identity(project.store, project.runs[name]) for name in ("thrifty", "sloppy"))
    elsewhere = identity(store, canary_run(store, "thrifty", 115, 0.4))
    other_suite = identity(project.store, canary_run(project.store, "thrifty", 115, 0.4, clustered=False))
    assert first == second
    assert set(first).isdisjoint(elsewhere)
    assert first[0] != other_suite[0]


def test_an_imported_runs_id_cannot_be_derived_from_its_file(store, tmp_path):
    results = tmp_path / "results.csv"
    results.write_text("id,correct\na,true\nb,false\n")
    (tmp_path / "guesser").mkdir()
    with Store(Paths(tmp_path / "guesser")) as guesser:
        first, again, guessed = (import_files(each, [results])[0].run_id for each in (store, store, guesser))
    assert first == again != guessed


def test_a_version_that_is_a_digest_leaves_neither_plain_nor_in_a_candidates_name(store):
    versions = [digest("prompt", text) for text in ("Be brief.", "Be kind.")]
    runs = [store_run(store, {"correct": [True]}, system=System("agent", each)) for each in versions]
    leaving = "".join(text_of(outgoing(store, run)) for run in runs) + "".join(candidate_names(runs))
    assert [each for each in versions if each[7:19] in leaving] == []
