import csv
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from workbench.project import files
from workbench.project.jsonfile import read_objects
from workbench.project.tables import read_table
from workbench.records.errors import UsageError

CLEAN = "id,ok,note\na,true,café\nb,false,\n"
RECORDS = [{"id": "a", "ok": "true", "note": "café"}, {"id": "b", "ok": "false", "note": None}]


def saved(folder, content, name="t.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n", "\n  \n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", ", ")),
        CLEAN.replace(",", ";").replace("true", "true\0\0"),
        "Results of today\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert read_table(saved(tmp_path, content)).records() == RECORDS


def test_lines_count_breaks_inside_cells(tmp_path):
    table = read_table(saved(tmp_path, 'id,text\na,"one\ntwo"\n\nb,three\n'))
    assert table.place(1).endswith("t.csv, line 5")


def test_the_unnamed_index_of_pandas_does_not_hide_the_header(tmp_path):
    assert read_table(saved(tmp_path, ",id,ok\n0,a,1\n1,b,0\n")).header == ["column_1", "id", "ok"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "id,ok\n", "no rows"),
        ("t.csv", "id,ok,n\na,1,2\nb,1,2\nc,1", "line 4.*cut short"),
        ("t.csv", "id,ok\na,1\nb,1,2\nc,0\n", "line 3.*quotes"),
        ("t.csv", 'id,ok\na,1\n"b,1\nc,0\n', "line 3.*quotes"),
        ("t.csv", "id,ok,ok\na,1,1\n", "2 columns are named 'ok'"),
        ("t.jsonl", '{"id": 1}\n\n{"id": }\n', "line 3.*not valid JSON"),
        ("t.jsonl", '{"id": 1}\n7\n', "line 2.*not an object"),
        pytest.param("t.jsonl", '{"id": ' + "[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("t.jsonl", '{"id": ' + "[" * 200 + "]" * 200 + "}", "over 200 levels", id="just too deep"),
        ("t.jsonl", '{"id": 1}\n{"id": "é"}'.encode("cp1252"), "line 2.*not UTF-8"),
        ("t.xlsx", "id,ok", "cannot be unpacked"),
        ("t.parquet", "PAR1", "Save it as"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        read_table(saved(tmp_path, content, name)).records()


def test_json_lines_keep_separators_inside_strings_and_read_nan_as_null(tmp_path):
    path = saved(tmp_path, '\ufeff{"a": "x\u2028y"}\r\n\r{"a": NaN}', "t.jsonl")
    assert read_objects(path) == ([{"a": "x\u2028y"}, {"a": None}], [1, 3])


def test_a_json_array_is_a_table(tmp_path):
    assert read_table(saved(tmp_path, json.dumps(RECORDS, indent=2), "t.json")).records() == RECORDS


def test_a_workbook_keeps_types_and_row_numbers(tmp_path):
    book = Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Results")
    for row in ([], ["Title"], ["id", "ok", "cost"], [7, True, 0.5], [], [8, False, "#DIV/0!"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert table.records() == [{"id": 7, "ok": True, "cost": 0.5}, {"id": 8, "ok": False, "cost": None}]
    assert table.place(1).endswith("row 6")


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    book = Workbook()
    book.active.append(["id", "ok"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UsageError, match="limit"):
        read_table(tmp_path / "t.xlsx")


def test_limits_of_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    monkeypatch.setattr(files, "MAX_ROWS", 5)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", " " * 20_000)
    for path, message in (
        (tmp_path / "t.xlsx", "unpacks to more than the limit"),
        (saved(tmp_path, "a,b\n" * 5000, "large.csv"), "larger than the limit"),
        (saved(tmp_path, "a,b\n" + "1,2\n" * 6, "long.csv"), "limit of 5 rows"),
        (saved(tmp_path, ("a," * 1001 + "\n") * 2, "wide.csv"), "limit of 1,000 columns"),
    ):
        with pytest.raises(UsageError, match=message):
            read_table(path)


texts = st.text(st.sampled_from("ab ,;\t\n\"'é界👍\\|{}:"), min_size=1, max_size=12).filter(lambda s: s == s.strip())


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, delimiter):
    rows = [[f"c{index}", *pair] for index, pair in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["id", "input", "output"], *rows])
    table = read_table(saved(tmp_path_factory.getbasetemp(), text.getvalue()))
    assert [list(each.values()) for each in table.records()] == rows
