"""Exporting a bundle, and what `verify` makes of it once it has been touched."""

import codecs
import copy
import json
import shutil
import tarfile

import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

from tests.support.commands import oloproof, oloproof_json
from tests.support.decided import ceiling, decided_run, floor
from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, store_run
from tests.support.sharing import edited, outgoing, resealed, save_edited
from workbench.actions.exporting import export
from workbench.actions.gating import gate_run
from workbench.actions.opening import open_project
from workbench.actions.selecting import select_runs
from workbench.actions.verifying import verify
from workbench.analysis.evidence import headers
from workbench.analysis.evidence.files import batches_in, bundle_in, manifest_in
from workbench.analysis.evidence.rederiving import rederive, rederive_selection, require_our_wording
from workbench.records.bundles import MismatchError
from workbench.records.errors import UsageError
from workbench.records.gates import JudgeStanding
from workbench.records.metrics import Interval, Metric, MetricSpec
from workbench.records.policy import Policy
from workbench.records.selection import Objective
from workbench.store.exports import read_folder, write_folder
from workbench.store.gates import add_gate, newest_gate
from workbench.store.paths import Paths
from workbench.store.runs import list_runs

VERDICTS = [index % 10 > 0 for index in range(50)]


@pytest.fixture
def small(store):
    """The files of one undecided run, and the paths of its header and its measurements."""
    run = decided_run(store, {"correct": VERDICTS}, floor("correct", 0.85))
    files = outgoing(store, run)
    assert passes(files)
    return files, f"runs/{run.run_id}/header.json", f"runs/{run.run_id}/measurements.jsonl"


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path, value


def changed(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1 if isinstance(value, int) else value * (1 + 1e-6) or 1e-6
    return value + "x" if isinstance(value, str) else 1


def with_leaf(files, file, path, value):
    def change(document):
        for key in path[:-1]:
            document = document[key]
        document[path[-1]] = copy.deepcopy(value)

    return edited(files, file, change)


def passes(files):
    try:
        rederive(files)
    except MismatchError:
        return False
    return True


def test_a_selection_verifies_where_there_is_no_project(project, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    written = oloproof_json("export", project.selection.digest, "--output", elsewhere / "bundle", cwd=project.root)
    done = oloproof("verify", "bundle", cwd=elsewhere)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "and the selection follow from the measurements of 360 cases in 3 runs" in done.stdout
    assert "not that the measurements are honest" in done.stdout
    assert written["id"] == project.selection.id
    assert written["digest"] in done.stdout
    assert [each.name for each in elsewhere.iterdir()] == ["bundle"]

    file = elsewhere / "bundle" / "selection.json"
    file.write_text(file.read_text("utf-8").replace('"selected": "thrifty"', '"selected": "sloppy"'), "utf-8")
    found = oloproof_json("verify", "bundle", cwd=elsewhere, exit_code=1)
    assert found["difference"] == 'selection.json: selected is "sloppy", but recomputing gives "thrifty".'


def test_a_reader_can_recompute_it_with_other_tools(small):
    files, header, measurements = small
    lines = map(json.loads, files[measurements].splitlines())
    verdicts = [line["observations"][0]["measurements"]["correct"]["value"] for line in lines]
    expected = binomtest(sum(verdicts), len(verdicts)).proportion_ci(0.95)
    interval = json.loads(files[header])["gate"]["decisions"][0]["interval"]
    assert (interval["lower"], interval["upper"]) == pytest.approx(expected)


def test_editing_any_value_of_any_file_fails(small):
    files, header, measurements = small
    for file in ("bundle.json", header):
        for path, value in leaves(json.loads(files[file])):
            assert not passes(with_leaf(files, file, path, changed(value))), path
    for old, new in ((b"false", b"true"), (b'"id":"01', b'"id":"00'), (b"]}\n", b"]} \n")):
        assert not passes(files | {measurements: files[measurements].replace(old, new, 1)})


def test_no_conclusion_can_be_edited_even_with_new_digests(small):
    files, header, _ = small
    assert passes(resealed(edited(files, header, lambda document: None)))
    for path, value in leaves(json.loads(files[header])):
        reported = path[0] == "run" and path[1] not in ("metrics", "stored_cases")
        assert reported or not passes(resealed(with_leaf(files, header, path, changed(value)))), path


def test_no_figure_or_sentence_of_a_selection_can_be_edited_even_with_new_digests(project):
    values = {each.header.run.run_id: each.values for each in rederive(project.files).runs}
    for path, value in leaves(json.loads(project.files["selection.json"])):
        # The policy, the objective, the names and the judges' standings are its terms, not its findings.
        if path[0] in ("id", "digest", "policy", "objective") or "judges" in path or path[-1] == "name":
            continue
        forged = resealed(with_leaf(project.files, "selection.json", path, changed(value)))
        with pytest.raises(MismatchError):
            require_our_wording(rederive_selection(bundle_in(forged, manifest_in(forged)).selection, values), [])


def test_it_names_the_figure_that_a_changed_measurement_moves(small):
    files, header, measurements = small
    with pytest.raises(MismatchError) as raised:
        rederive(resealed(files | {measurements: files[measurements].replace(b"false", b"true", 1)}))
    assert str(raised.value) == f"{header}: run.metrics[correct].estimate is 0.9, but recomputing gives 0.92."


def test_the_last_bit_of_a_bound_may_differ(small):
    files, header, _ = small
    lower = json.loads(files[header])["run"]["metrics"][0]["interval"]["lower"]
    assert passes(resealed(with_leaf(files, header, ("run", "metrics", 0, "interval", "lower"), lower + 2e-16)))


@pytest.mark.parametrize("place", [(), ("run",), ("run", "system"), ("gate", "decisions", 0), ("gate", "policy")])
def test_an_unknown_field_is_a_difference(small, place):
    files, header, _ = small
    with pytest.raises(MismatchError, match="approved"):
        rederive(resealed(with_leaf(files, header, (*place, "approved"), True)))


def test_mangled_files_are_differences_and_never_crash(small):
    files, header, measurements = small
    for file, text in files.items():
        for mangled in (b"", b"null", b"[]", b"\xff\xfe", text[: len(text) // 2], text * 2, b"[" * 100_000):
            assert not passes(files | {file: mangled}), (file, mangled[:20])
        assert not passes({path: each for path, each in files.items() if path != file})
    for old in (b'{"id"', b'{"status"', b'{"value"'):
        assert not passes(resealed(files | {measurements: files[measurements].replace(old, b'{"x":1,' + old[1:])}))
    assert not passes(resealed(files | {"notes.txt": b"approved"}))
    for path, _ in leaves(json.loads(files[header])):
        for value in (None, -1, 0, 10**30, 1e308, "", [], {}):
            passes(resealed(with_leaf(files, header, path, value)))


def test_a_copy_with_windows_line_ends_and_stray_hidden_files_verifies(small, tmp_path):
    files = {path: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n") for path, text in small[0].items()}
    write_folder(tmp_path / "copy", files | {".DS_Store": b"\0"})
    assert verify(tmp_path / "copy").result == "verified"


def test_only_a_folder_that_is_no_bundle_is_a_usage_error(project, small, tmp_path):
    saved = shutil.copytree(project.store.paths.bundles / project.selection.id, tmp_path / project.selection.id)
    for folder, cause in ((saved, "oloproof export sel_"), (project.root, "no bundle.json"), (saved / "x", "folder")):
        with pytest.raises(UsageError, match=cause):
            verify(folder)
    write_folder(tmp_path / "cut", {path: text for path, text in small[0].items() if path != "bundle.json"})
    assert verify(tmp_path / "cut").exit_code == 1


def test_a_saved_selection_is_checked_against_its_projects_runs(project, tmp_path):
    saved = project.store.paths.bundles / project.selection.id
    assert oloproof_json("verify", saved, cwd=tmp_path)["result"] == "verified"
    assert export(project.store, f"{saved}/", tmp_path / "by-path").id == project.selection.id
    for change in ({"answer": "sloppy is selected."}, {"n_cases": 9000}, {"approved": True}):
        assert verify(save_edited(project, lambda each, change=change: each.update(change))).exit_code == 1
    file = saved / "selection.json"
    file.write_text(file.read_text("utf-8").replace('"thrifty"', '"sloppy"', 1), "utf-8")
    assert verify(saved).exit_code == 1


def test_another_versions_wording_is_not_called_a_difference(store, tmp_path, monkeypatch):
    run = decided_run(store, {"correct": VERDICTS}, floor("correct", 0.85))
    with monkeypatch.context() as earlier:
        earlier.setattr("workbench.analysis.evidence.files.__version__", "0.0.1")
        earlier.setattr(headers, "explanation_text", lambda decision: "As it was once put.")
        files, header = outgoing(store, run), f"runs/{run.run_id}/header.json"
    variants = {
        "as_written": (files, "other_version", 2),
        "sentence_edited": (with_leaf(files, header, ("answer",), "Ship it."), "differs", 1),
        "figure_forged": (resealed(with_leaf(files, header, ("gate", "exit_code"), 0)), "differs", 1),
    }
    for name, (each, result, exit_code) in variants.items():
        write_folder(tmp_path / name, each)
        found = verify(tmp_path / name)
        assert (found.result, found.exit_code) == (result, exit_code)
        assert "0.0.1" in found.answer + found.difference


def test_a_run_that_another_version_worded_is_shared_in_our_words(store):
    run = decided_run(store, {"correct": VERDICTS}, floor("correct", 0.85))
    gate = newest_gate(store, run.run_id)
    assert run.provenance.workbench_version is None
    store.writer.put_run(replace(run, metrics=tuple(replace(each, notes=("Of old.",)) for each in run.metrics)))
    add_gate(store, replace(gate, decisions=(replace(gate.decisions[0], remedy="Of old."),)))
    files = outgoing(store, run)
    assert passes(files)
    assert not any(b"Of old" in text for text in files.values())


def test_a_selection_is_shared_only_if_its_runs_had_ended(store, tmp_path):
    policy, objective = Policy((floor("correct", 0.5),)), Objective("correct", "maximize")
    done = decided_run(store, {"correct": VERDICTS}, *policy.rules)
    going = store_run(store, {"correct": VERDICTS}, status="RUNNING", completeness="PARTIAL")
    with pytest.raises(UsageError, match="had not ended"):
        outgoing(store, select_runs(store, {"done": done, "going": going}, policy, objective))
    killed = replace(going, silent_since=going.created_at)
    assert passes(outgoing(store, select_runs(store, {"done": done, "killed": killed}, policy, objective)))


RUNS = {
    "ungated": ({"correct": VERDICTS}, (), {}),
    "event": ({"violation": [not each for each in VERDICTS]}, (ceiling("violation", 0.3),), {}),
    "repeats": ({"correct": [(each, True, CRASH if each else EXCLUDED) for each in VERDICTS]}, (), {}),
    "scores": ({"grade": [0.1 * index for index in range(9)]}, (floor("grade", 0.1),), {"ranges": {"grade": (0, 1)}}),
    "cancelled": (
        {"correct": [*VERDICTS, NOT_RUN]},
        (floor("correct", 0.5),),
        {"status": "CANCELLED", "completeness": "PARTIAL"},
    ),
}


@pytest.mark.parametrize("include_content", [False, True])
@pytest.mark.parametrize("kind", RUNS)
def test_every_kind_of_run_verifies(store, tmp_path, kind, include_content):
    criteria, rules, options = RUNS[kind]
    decided_run(store, criteria, *rules, **options)
    export(store, "latest", tmp_path / "out", include_content=include_content)
    assert verify(tmp_path / "out").result == "verified"


def test_a_run_gated_again_at_another_level_verifies(store):
    run = decided_run(store, {"violation": VERDICTS}, ceiling("violation", 0.3))
    gate_run(store, run, Policy((floor("violation", 0.5),), confidence_level=0.99))
    assert passes(outgoing(store, run))


def test_an_interrupted_run_verifies_and_a_live_one_is_refused(store, tmp_path):
    run = store_run(store, {"correct": [True, NOT_RUN]}, status="RUNNING", completeness="PARTIAL")
    with store.running(run.run_id), pytest.raises(UsageError, match="still running"):
        export(store, "latest", tmp_path / "out")
    export(store, "latest", tmp_path / "out")
    assert "draws no conclusion" in verify(tmp_path / "out").answer


def test_a_validated_judge_is_said_to_be_reported(project, tmp_path):
    gate = newest_gate(project.store, project.runs["thrifty"].run_id)
    add_gate(project.store, replace(gate, judges=(JudgeStanding("polite"),)))
    export(project.store, gate.run_id, tmp_path / "out")
    assert "judge of polite is validated is reported by the developer" in verify(tmp_path / "out").reported[0]


def test_another_engines_methods_are_never_called_verified(store, tmp_path):
    counts = {"n_total": 50, "n_eligible": 50, "n_observed": 50, "confidence_level": 0.95}
    metrics = (
        Metric(metric="correct", estimate=0.9, interval=Interval(0.81, 0.95), method="betting@1", **counts),
        Metric(metric="ndcg", estimate=0.7, interval=Interval(0.6, 0.8), method="betting@1", **counts),
    )
    specs = [MetricSpec("ndcg", "ranking")]
    run = store_run(store, {"correct": VERDICTS}, origin="published", metrics=metrics, specs=specs)
    export(store, "latest", tmp_path / "out")
    found = verify(tmp_path / "out")
    assert (found.result, len(found.not_recomputed)) == ("partly_verified", 2)
    assert found.answer.startswith("Partly verified: 0 metrics")

    files, header = read_folder(tmp_path / "out"), f"runs/{run.run_id}/header.json"
    assert not passes(resealed(with_leaf(files, header, ("run", "metrics", 0, "method"), "clopper_pearson@1")))
    assert not passes(resealed(with_leaf(files, header, ("run", "metrics", 1, "method"), "clopper_pearson")))
    assert not passes(resealed(with_leaf(files, header, ("run", "origin"), "engine")))


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("four-states", {"verified"}),
        ("killed", {"verified"}),
        ("support-agent", {"verified"}),
        ("clustered", {"partly_verified"}),
        ("churn-model", {"partly_verified"}),
    ],
)
def test_real_published_runs_export_verify_and_push(shared, tmp_path, workspace, name, results):
    with tarfile.open(shared / "stores" / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with open_project(Paths(tmp_path / name)) as store:
        for run in list_runs(store):
            export(store, run.run_id, tmp_path / run.run_id)
            assert verify(tmp_path / run.run_id).result in results
            assert workspace.push(outgoing(store, run)).new_runs == (run.run_id,)
            assert workspace.push(outgoing(store, run)).new_runs == ()


def test_an_export_never_overwrites_and_may_be_repeated(project, tmp_path):
    (out := tmp_path / "out").mkdir()
    first = export(project.store, "latest", out)
    assert export(project.store, "latest", out) == first
    before = read_folder(out)
    with pytest.raises(UsageError, match="already holds something else"):
        export(project.store, "latest~1", out)
    assert read_folder(out) == before
    assert sorted(each.name for each in out.iterdir()) == ["bundle.json", "runs"]


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OSError):
        write_folder(tmp_path / "out", {"a": b"1", "a/b": b"2"})
    assert list(tmp_path.iterdir()) == []


def test_a_bundle_that_is_read_in_several_batches_verifies_and_names_its_lines(store):
    verdicts = [NOT_RUN if index % 1024 == 0 else (index % 10 > 0, True) for index in range(1, 6001)]
    run = decided_run(store, {"correct": verdicts}, floor("correct", 0.85))
    files, path = outgoing(store, run), f"runs/{run.run_id}/measurements.jsonl"
    lines = files[path].splitlines()
    assert len(list(batches_in(bundle_in(files, manifest_in(files)).runs[0]))) > 1
    assert passes(files)
    observations = [json.loads(line).get("observations", []) for line in lines]
    stated = [tuple(each["measurements"]["correct"]["value"] for each in case) or NOT_RUN for case in observations]
    assert stated == verdicts
    for line, fault in ((b"{", "it cannot be read"), (lines[5900].replace(b"correct", b"x"), "the run has no")):
        with pytest.raises(MismatchError, match=f"line 5901: {fault}"):
            rederive(files | {path: b"\n".join([*lines[:5900], line, *lines[5901:]])})
