"""`oloproof labels export` and `import`."""

import csv

import pytest

from tests.support.commands import oloproof, oloproof_json
from tests.support.labels import RUBRIC, judged_run, put_labels
from tests.support.runs import CRASH, EXCLUDED, UNJUDGED
from workbench.actions.label_sheets import export_sheet, import_sheet
from workbench.actions.labelling import draw_sample
from workbench.records.cases import Case
from workbench.records.digests import digest, short_digest
from workbench.records.errors import UsageError
from workbench.records.labels import Label
from workbench.store.attached import read_attached

TRUTH = [True, False] * 15


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def filled(path):
    return [row | {"passed": "pass" if TRUTH[int(row["scenario_id"][1:])] else "fail"} for row in read(path)]


@pytest.fixture
def sheet(store, tmp_path):
    run = judged_run(store, TRUTH)
    export_sheet(store, run, run.evaluators[0], 30, tmp_path / "labels.csv")
    return tmp_path / "labels.csv"


def test_a_sheet_goes_out_blind_and_comes_back_as_a_validation(store, tmp_path):
    judged_run(store, TRUTH)
    assert oloproof_json("labels", "export", "latest", "--sample", 25, cwd=tmp_path)["cases"] == 25
    path = tmp_path / "labels.csv"
    assert "judge's reason" not in path.read_text("utf-8")
    assert {(row["passed"], row["rubric"]) for row in read(path)} == {("", RUBRIC)}
    write(path, filled(path)[:-1] + read(path)[-1:])
    done = oloproof("labels", "import", path, "--by", "synthetic", cwd=tmp_path)
    assert "Stored 24 labels, and passed over 1 row" in done.stdout
    assert "is validated" in done.stdout
    assert oloproof("labels", "export", "latest", cwd=tmp_path).returncode == 2, "it must not overwrite the sheet"
    assert oloproof_json("labels", "export", "latest", "--out", "rest.csv", cwd=tmp_path)["cases"] == 6


def test_the_sample_is_shuffled_stable_and_takes_no_account_of_verdicts(store):
    def order(verdicts):
        run = judged_run(store, verdicts, run_id="run_same")
        return [each.case_id for each in draw_sample(store, run, run.evaluators[0], 40)]

    first = order([*TRUTH, UNJUDGED, CRASH, EXCLUDED])
    assert sorted(first) == [f"c{index:06}" for index in range(31)] != first
    assert order([False] * 31 + [CRASH, EXCLUDED]) == first


def test_the_order_is_splitmix64_of_the_positions_so_that_it_outlasts_an_upgrade(store):
    run = judged_run(store, [True] * 700)
    seed = int(short_digest(digest("label order", [run.run_id, "polite"])), 16)

    def splitmix64(position):
        mixed = (position * 0x9E3779B97F4A7C15 + seed) % 2**64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        return mixed ^ mixed >> 31

    sample = draw_sample(store, run, run.evaluators[0], 700)
    assert [int(each.case_id[1:]) for each in sample] == sorted(range(700), key=splitmix64)
    put_labels(store, run, [True] * 600)
    assert draw_sample(store, run, run.evaluators[0], 700) == [each for each in sample if each.case_id >= "c000600"]


def test_one_answered_repeat_of_each_case_is_drawn(store):
    run = judged_run(store, [(True, CRASH, False)] * 40)
    sample = draw_sample(store, run, run.evaluators[0], 100)
    assert (len(sample), {each.repeat for each in sample}) == (40, {0, 2})


def test_importing_twice_or_correcting_keeps_one_label_per_person(store, sheet):
    rows = filled(sheet)
    for verdict in ("pass", "fail"):
        write(sheet, [rows[0] | {"passed": verdict, "note": "unsure"}, *rows[1:]])
        import_sheet(store, sheet, "synthetic")
    labels = {each.case_id: each for each in read_attached(store, Label)}
    assert len(read_attached(store, Label)) == 30
    assert (labels[rows[0]["scenario_id"]].passed, labels[rows[0]["scenario_id"]].note) == (False, "unsure")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"passed": "maybe"}, "Write pass or fail"),
        ({"output": "a better answer"}, "output is not that of the stored answer"),
        ({"scenario_id": "c999"}, "scenario_id is not"),
        ({"answer_id": "a3-000000000000"}, "has no answer"),
        ({"run_id": "run_elsewhere"}, "no run"),
        ({"criterion": "brief"}, "no judged criterion"),
        ({"answer_id": ""}, "answer_id is empty"),
    ],
)
def test_one_bad_row_refuses_the_whole_sheet(store, sheet, edit, message):
    rows = filled(sheet)
    write(sheet, [*rows[:9], rows[9] | edit, *rows[10:]])
    with pytest.raises(UsageError, match=f"line 11: .*{message}"):
        import_sheet(store, sheet, "synthetic")
    assert read_attached(store, Label) == []


def test_opposite_verdicts_by_one_person_are_refused(store, sheet):
    row = read(sheet)[0]
    write(sheet, [row | {"passed": "yes"}, row | {"passed": "no"}])
    with pytest.raises(UsageError, match="opposite verdict"):
        import_sheet(store, sheet, "synthetic")


def test_formulas_stay_text_and_a_spreadsheets_respelling_is_not_an_edit(store, tmp_path):
    outputs = ['=HYPERLINK("x")', "0.50", "naïve 答\r\nsecond line", {"a": [1]}, "x" * 40_000]
    cases = [Case(name, "question") for name in ("007", "=1+1", "2026-01-02", "d", "e")]
    run, path = judged_run(store, [True] * 5, cases=cases, outputs=outputs), tmp_path / "labels.csv"
    export_sheet(store, run, run.evaluators[0], 5, path)
    assert not any(cell.startswith("=") or len(cell) > 32_767 for row in read(path) for cell in row.values())
    respelled = {"007": "7", "0.50": "0,5", "2026-01-02": "02.01.2026", "": ""}
    rows = [
        {name.upper(): respelled.get(cell, cell) for name, cell in row.items()} | {"PASSED": "TRUE"}
        for row in read(path)
    ]
    write(path, rows, "cp1252", delimiter=";")
    assert import_sheet(store, path, "synthetic", "cp1252").labels == 5
    assert {each.case_id for each in read_attached(store, Label)} == {each.id for each in cases}
