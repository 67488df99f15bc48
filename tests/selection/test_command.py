import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.commands import OLOPROOF, oloproof, oloproof_json
from tests.support.selections import RELEASE_YAML, stored, worked_example, write_select_file
from workbench.project.policy import read_policy
from workbench.project.selection import read_select_file
from workbench.records.errors import UsageError
from workbench.records.selection import Objective
from workbench.store.gates import newest_gate
from workbench.store.runs import list_runs

CAPPED = "{metric: cost_per_task, direction: minimize, cap: 5}"

APP = """\
import os, pathlib, time
from oloproof import current_case
from prices import PRICE

def answer(number):
    with open(pathlib.Path(__file__).parent.parent / "calls.log", "a") as log:
        log.write("call\\n")
    {extra}
    current_case().usage(cost_usd=PRICE)
    return "yes"
"""


def write_project(root, name, price, *, size=40, extra="pass", more=""):
    """Every candidate has an `app` and a `prices` module of its own."""
    folder = root / name
    folder.mkdir()
    (folder / "app.py").write_text(APP.format(extra=extra))
    (folder / "prices.py").write_text(f"PRICE = {price}\n")
    cases = (json.dumps({"id": f"c{n}", "input": n, "expected": "yes"}) for n in range(size))
    (folder / "cases.jsonl").write_text("\n".join(cases))
    (folder / "agent.yaml").write_text(
        "project: agents\ndataset: cases.jsonl\nsystem: {name: agent, callable: 'app:answer'}\n"
        f"evaluators:\n  - {{type: exact_match, criterion: correct}}\n{more}"
    )
    (root / "release.yaml").write_text("rules: [{id: right, metric: correct, min: 0.8}]")
    return f"{name}/agent.yaml"


def calls(root):
    return len((root / "calls.log").read_text().split()) if (root / "calls.log").exists() else 0


@pytest.mark.parametrize(
    ("size", "exit_code", "selected", "b_success", "a_violations"),
    [(1000, 3, None, 0.88608, 0.01333), (3000, 0, "agent_a", 0.89675, 0.00902)],
)
def test_the_worked_example_end_to_end(store, tmp_path, size, exit_code, selected, b_success, a_violations):
    runs = stored(store, worked_example(size))
    (tmp_path / "release.yaml").write_text(RELEASE_YAML)
    write_select_file(tmp_path, runs)
    found = oloproof_json("select", "select.yaml", "--save", cwd=tmp_path, exit_code=exit_code)
    a, b, c = found["candidates"]
    assert (found["selected"], found["runner_up"], found["level"]) == (selected, None, pytest.approx(0.98333, abs=1e-5))
    assert b["decisions"][0]["interval"]["lower"] == pytest.approx(b_success, abs=5e-6)
    assert a["decisions"][1]["interval"]["upper"] == pytest.approx(a_violations, abs=5e-6)
    assert (c["run_id"], c["qualifies"], c["decisions"][1]["state"]) == (runs["agent_c"].run_id, False, "FAIL")

    told = oloproof("select", tmp_path / "select.yaml", "--save", cwd=tmp_path.parent)
    assert (told.returncode, told.stdout.splitlines()[0]) == (exit_code, found["answer"])
    assert "5,218 cases" in told.stdout
    (file,) = store.paths.bundles.glob("*/*")
    assert file == store.paths.bundles / found["id"] / "selection.json"
    assert json.loads(file.read_bytes()).items() >= found.items()


def test_candidates_with_same_named_modules_keep_their_own_code_and_are_reused(store, tmp_path):
    write_select_file(
        tmp_path, {name: write_project(tmp_path, name, price) for name, price in (("a", 4), ("b", 1))}, CAPPED
    )
    (tmp_path / "strict.yaml").write_text("rules: [{id: stricter, metric: correct, min: 0.85}]")
    first = oloproof_json("select", cwd=tmp_path)
    assert [each["objective"]["estimate"] for each in first["candidates"]] == [4, 1]
    assert (first["outcome"], first["selected"], calls(tmp_path)) == ("lead_established", "b", 80)

    second = oloproof_json("select", "--policy", "strict.yaml", cwd=tmp_path)
    run_ids = [each["run_id"] for each in first["candidates"]]
    assert ([each["run_id"] for each in second["candidates"]], calls(tmp_path)) == (run_ids, 80)
    assert {newest_gate(store, run_id).policy for run_id in run_ids} == {read_policy(tmp_path / "strict.yaml")}


def test_a_stored_run_and_a_project_file_with_a_python_evaluator_can_be_compared(tmp_path):
    evaluator = "  - {type: python, criterion: short, callable: 'checks:short', deterministic: true}\n"
    files = [write_project(tmp_path, name, price, more=evaluator) for name, price in (("a", 4), ("b", 1))]
    for name in "ab":
        (tmp_path / name / "checks.py").write_text("def short(case):\n    return True\n")
    (tmp_path / "release.yaml").write_text("rules: [{id: brief, metric: short, min: 0.8}]")
    write_select_file(tmp_path, {"a": files[0]})
    oloproof_json("select", cwd=tmp_path)
    write_select_file(tmp_path, {"a": "latest", "b": files[1]})
    assert oloproof_json("select", cwd=tmp_path)["selected"] == "b"


def test_a_candidate_that_kills_its_process_is_left_out_and_the_rest_go_on(tmp_path):
    files = {"dies": write_project(tmp_path, "a", 1, extra="os._exit(9)"), "lives": write_project(tmp_path, "b", 2)}
    write_select_file(tmp_path, files)
    found = oloproof_json("select", cwd=tmp_path)
    assert (found["selected"], found["level"], found["candidates"][0]["status"]) == ("lives", 0.975, "INTERRUPTED")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_stops_the_whole_selection(store, tmp_path):
    slow = write_project(tmp_path, "a", 1, size=400, extra="time.sleep(1)")
    write_select_file(tmp_path, {"a": slow, "b": write_project(tmp_path, "b", 2, size=400)})
    with subprocess.Popen([*OLOPROOF, "select"], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while not calls(tmp_path) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert [run.status for run in list_runs(store)] == ["CANCELLED"]


@pytest.mark.parametrize(
    ("policy", "size", "objective", "message"),
    [
        ("rules: [{id: gain, metric: correct, kind: superiority}]", 40, CAPPED, "comparison rules"),
        ("early_stopping: true\nrules: [{id: r, metric: correct, min: 0.5}]", 40, CAPPED, "early_stopping"),
        ("rules: [{id: r, metric: correct, min: 80}]", 40, CAPPED, "Did you mean 0.8?"),
        (None, 39, CAPPED, "different cases"),
        (None, 40, "{metric: corect, direction: maximize}", 'Did you mean "correct"?'),
    ],
)
def test_usage_errors_come_before_anything_runs(tmp_path, policy, size, objective, message):
    write_select_file(
        tmp_path, {"a": write_project(tmp_path, "a", 1), "b": write_project(tmp_path, "b", 2, size=size)}, objective
    )
    if policy:
        (tmp_path / "release.yaml").write_text(policy)
    assert message in oloproof_json("select", cwd=tmp_path, exit_code=2)["message"]
    assert calls(tmp_path) == 0


def test_results_files_share_their_cases_so_leaving_out_dear_ones_does_not_pay(store, tmp_path):
    rows = [f"c{n},true,{4 if n < 5 else 1}" for n in range(100)]
    (tmp_path / "whole.csv").write_text("\n".join(["case_id,ok,cost", *rows]))
    (tmp_path / "partial.csv").write_text("\n".join(["case_id,ok,cost", *rows[5:]]))
    (tmp_path / "rules.yaml").write_text("rules: [{id: works, metric: ok, min: 0.5}]")
    write_select_file(tmp_path, {"partial": "partial.csv", "whole": "whole.csv"}, CAPPED)
    assert "has no release.yaml" in oloproof_json("select", cwd=tmp_path, exit_code=2)["message"]
    found = oloproof_json("select", "--policy", "rules.yaml", cwd=tmp_path)
    assert (found["selected"], found["candidates"][0]["score"]["worst_case"]) == ("whole", 1.2)
    assert oloproof_json("select", "--policy", "rules.yaml", cwd=tmp_path) == found
    assert newest_gate(store, found["candidates"][0]["run_id"]).policy == read_policy(tmp_path / "rules.yaml")


@pytest.mark.parametrize(
    ("floor", "outcome", "selected", "runner_up", "uncorrected"),
    [
        (0.50, "lead_not_established", "deepseek-v3.2-reasoner", "gpt-5-mini", []),
        (0.55, "lead_established", "gpt-5", "gemini-3-pro", ["deepseek-v3.2-reasoner"]),
        (0.60, "lead_established", "gemini-3-pro", "claude-sonnet-4.5", ["gpt-5"]),
        (0.70, "none_qualifies", None, None, ["gemini-3-pro"]),
    ],
)
def test_the_six_swe_bench_agents(shared, tmp_path, floor, outcome, selected, runner_up, uncorrected):
    write_select_file(
        tmp_path, {file.stem: file for file in (shared / "real/swe-bench-verified").glob("*.csv")}, CAPPED
    )
    (tmp_path / "release.yaml").write_text(f"rules: [{{id: resolves, metric: resolved, min: {floor}}}]")
    found = oloproof_json("select", cwd=tmp_path, exit_code=0 if selected else 3)
    assert (found["outcome"], found["selected"], found["runner_up"]) == (outcome, selected, runner_up)
    assert [note["candidate"] for note in found["notes"] if note["kind"] == "uncorrected"] == uncorrected


def test_the_select_file_reads_as_people_type_it(tmp_path):
    (tmp_path / "B.YML").touch()
    text = "select:\r\n  candidates: {1.10: 00123456, no: B.YML}\r\n"
    text += "  objective: {metric: m, direction: Minimise, range: [0, 1e1]}"
    (tmp_path / "select.yaml").write_text(text, encoding="utf-8-sig")
    found = read_select_file(tmp_path / "select.yaml")
    assert [(each.name, each.kind, each.written) for each in found.entries] == [
        ("1.10", "run", "00123456"),
        ("no", "project", "B.YML"),
    ]
    assert found.objective == Objective("m", "minimize", range=(0, 10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("candidates: {a: x}", "select.yaml:1: it has no `select:`"),
        ("select:\n  candidates: [x, y]", ':2: "candidates" is'),
        ("select:\n  candidates:\n    a: x\n    a: y", ':4: "a" is given twice'),
        ("select:\n  candidates:\n    a: gone.yaml", ':3: there is no file "gone.yaml"'),
        ("select:\n  candidates:\n    a: select.yaml\n    b: ./select.yaml", ":4: .* the same file"),
        ("select:\n  candidates: {a: x}", '"objective" is missing'),
        ("select:\n  candidates: {a: x}\n  objective: {metric: m}", '"direction" is missing'),
        ("select:\n  candidates: {a: x}\n  objective: {metric: m, direction: minimize, cap: $5}", ':3: "cap" is'),
        (
            "select:\n  candidates: {a: x}\n  objective: {metric: m, direction: minimize}\n  cap: 5",
            ':4: unknown key "cap"',
        ),
    ],
)
def test_a_mistake_in_the_select_file_names_its_line(tmp_path, text, message):
    (tmp_path / "select.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_select_file(tmp_path / "select.yaml")


def test_a_case_that_errors_again_makes_no_second_selection(tmp_path):
    extra = "assert number != 3 or (pathlib.Path(__file__).parent.parent / 'mended').exists()"
    file = write_project(tmp_path, "a", 1, extra=extra)
    (tmp_path / "select.yaml").write_text(f"select: {{candidates: {{a: {file}}}, objective: {CAPPED}}}")
    first, second = (oloproof_json("select", "--save", cwd=tmp_path) for _ in range(2))
    assert (second["id"], calls(tmp_path)) == (first["id"], 41)
    (tmp_path / "mended").touch()
    assert oloproof_json("select", cwd=tmp_path)["candidates"][0]["decisions"][0]["n_missing"] == 0
