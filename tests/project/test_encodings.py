"""Text is read as it was typed or refused, and every table has a way to name its encoding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import oloproof
from tests.support.results import observations, write
from workbench.project.tables import read_table
from workbench.project.text import CODE_PAGES, Encoding, read_text
from workbench.records.errors import UsageError
from workbench.store.cases import all_cases
from workbench.store.runs import find_run, list_runs

RESULTS = "id,ok,output\na,true,fine\nb,false,Dziękuję\n"


@pytest.mark.parametrize(
    ("name", "question"),
    [("cp1251", "Где?"), ("cp932", "返品①"), ("gbk", "如何退货"), ("cp1250", "Chcę"), ("windows-1252", "It’s £5")],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_code_page_is_refused_at_its_line_until_it_is_named(tmp_path, name, question, end):
    file = tmp_path / "t.csv"
    file.write_bytes(f"id;input{end}1;plain{end}2;{question}{end}".encode(name))
    with pytest.raises(UsageError, match=r"t.csv, line 3: the text after '2;.*' is not UTF-8. Save .* CSV UTF-8"):
        read_table(file)
    assert read_table(file, Encoding(name)).by_name()["input"] == ["plain", question]


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([*CODE_PAGES]),
)
def test_unicode_is_read_exactly_and_never_garbled_by_a_name(tmp_path_factory, cell, saved_as, name):
    file, text = tmp_path_factory.getbasetemp() / "t.csv", f"id,input\na,{cell}é\n"
    file.write_bytes(text.encode(saved_as))
    assert read_text(file) == text
    with pytest.raises(UsageError):
        read_text(file, Encoding(name))


@pytest.mark.parametrize("name", ["nothing", "hex", "a\0b"])
def test_a_name_that_is_no_encoding(store, name):
    with pytest.raises(UsageError, match="is not an encoding"):
        read_text(write(store, "t.csv", RESULTS), Encoding(name))


def test_the_import_names_one_files_encoding_and_a_corrected_name_is_a_new_run(store):
    write(store, "a.csv", RESULTS)
    write(store, "b.csv", RESULTS.encode("cp1250"))

    def run(*options):
        return oloproof("scores", "import", "a.csv", "b.csv", *options, cwd=store.paths.root)

    assert "--encoding b.csv=NAME" in run().stderr
    assert "a.csv is Unicode" in run("--encoding", "cp1250").stderr
    assert "c.csv is not one of FILES" in run("--encoding", "c.csv=cp1250").stderr
    assert not store.paths.evidence.exists()
    run("--encoding", "b.csv=cp1252")
    run("--encoding", "b.csv=cp1250")
    assert observations(store, find_run(store, "latest"))["b", 0].output == "Dziękuję"


def test_a_project_names_the_encodings_of_its_dataset_and_answers(store):
    write(store, "cases.csv", "id,input,expected\na,Grüße,fine\nb,Dank,Dziękuję\n".encode("cp1250"))
    write(store, "answers.csv", RESULTS.encode("cp1250"))
    project = "project: p\ndataset: cases.csv\nevaluators: [{type: exact_match, criterion: ok}]\n"
    project += "system:\n  name: s\n  recorded: answers.csv\n"
    for key in ("dataset_encoding", "recorded_encoding"):
        write(store, "oloproof.yaml", project)
        assert f"`{key}: NAME`" in oloproof("run", cwd=store.paths.root).stderr
        project = f"{key}: cp1250\n{project}" if key == "dataset_encoding" else f"{project}  {key}: cp1250\n"
    write(store, "oloproof.yaml", project)
    oloproof("run", cwd=store.paths.root)
    run = find_run(store, "latest")
    assert (next(iter(all_cases(store, run))).input, run.metrics[0].estimate) == ("Grüße", 1)


def test_a_selection_names_a_candidates_encoding(store):
    write(store, "a.csv", RESULTS.encode("cp1250"))
    write(store, "release.yaml", "rules: [{id: floor, metric: ok, min: 0.001}]")
    select = "select:\n  candidates: {a: a.csv}\n  objective: {metric: ok, direction: maximize}\n"
    write(store, "select.yaml", select)
    assert "`encodings: {a: NAME}`" in oloproof("select", cwd=store.paths.root).stderr
    write(store, "select.yaml", select + "  encodings: {a: cp1250}\n")
    oloproof("select", cwd=store.paths.root)
    assert observations(store, list_runs(store)[0])["b", 0].output == "Dziękuję"
