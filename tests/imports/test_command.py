from tests.support.commands import oloproof, oloproof_json
from tests.support.results import imported, write
from workbench.actions.importing import ImportOptions, import_report
from workbench.store.gates import newest_gate, read_gates

TABLE = "id,ok,grade\n" + "".join(f"c{n},{n < 30},{n % 5}\n" for n in range(40))
POLICY = "rules: [{id: good, metric: ok, min: 0.95}]"


def test_it_says_how_it_read_the_file_and_what_to_type_next(store):
    done = oloproof(
        "scores", "import", write(store, "a.csv", TABLE), write(store, "b.csv", TABLE), cwd=store.paths.root
    )
    assert done.returncode == 0, done.stderr
    # Clopper-Pearson for 30 of 40 is 0.58804 to 0.87309.
    for part in ("pass or fail", "75.0%", "58.8% to 87.4%", "oloproof compare", "--range grade=LO:HI"):
        assert part in done.stdout


def test_a_named_policy_sets_the_exit_code(store):
    files = write(store, "a.csv", TABLE), "--policy", write(store, "p.yaml", POLICY)
    (run,) = oloproof_json("scores", "import", *files, "--name", "bot", cwd=store.paths.root, exit_code=1)["runs"]
    assert (run["system"], run["verdict"]["release_action"]) == ("bot", "BLOCK")


def test_a_named_policy_must_apply(store):
    files = write(store, "a.csv", TABLE), "--policy", write(store, "p.yaml", POLICY.replace("ok", "other"))
    assert "no such metric" in oloproof_json("scores", "import", *files, cwd=store.paths.root, exit_code=2)["message"]
    assert not store.paths.evidence.exists()


def test_the_projects_policy_gates_once_and_only_where_it_applies(store):
    write(store, "release.yaml", POLICY)
    imported(store, {"a.csv": TABLE})
    (run,) = imported(store, {"a.csv": TABLE})
    assert [gate.decisions[0].state for gate in read_gates(store, run.run_id)] == ["FAIL"]
    report = import_report(store, [write(store, "b.csv", "id,other\na,1\n")], ImportOptions())
    assert report.imported[0].gate is None
    assert "without a gate" in report.notes[0]


def test_a_judged_score_does_not_gate_until_it_is_validated(store):
    write(store, "release.yaml", POLICY.replace("0.95", "0.1"))
    (reported,), (judged,) = imported(store, {"a.csv": TABLE}), imported(store, {"a.csv": TABLE}, judges=("ok",))
    assert newest_gate(store, reported.run_id).release_action == "ALLOW"
    assert newest_gate(store, judged.run_id).release_action == "BLOCK"
