"""Whatever happened to a results file, its reader takes it whole or refuses it with a message."""

import io
import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support.damage import EDITS, edited, with_an_odd_value
from tests.support.results import (
    BUNDLE_HEADER,
    bundle_line,
    harness_line,
    inspect_log,
    inspect_sample,
    promptfoo_output,
    promptfoo_row,
    write,
)
from workbench.records.errors import UsageError
from workbench.sources.results.assembly import read_drafts
from workbench.sources.results.options import ImportOptions
from workbench.store.paths import Paths
from workbench.store.store import Store

DOCUMENTS = {
    "i.json": inspect_log([inspect_sample("a", {"s": "C"}, metadata={"k": "v"}), inspect_sample("b", {"s": 0.5})]),
    "p.json": promptfoo_output([promptfoo_row("x", "PASS"), promptfoo_row("y", "ERROR")]),
    "h.jsonl": [harness_line(doc_id, name, doc_id) for name in ("strict", "loose") for doc_id in (0, 1)],
    "t.jsonl": [
        {"id": n, "ok": True, "cost": 1, "trial": 1, "error": None, "topic": "x", "messages": []} for n in "ab"
    ],
    "l.jsonl": [{"case_id": n, "criterion": "c", "score": 1, "score_min": 0, "score_max": 2} for n in "ab"],
    "b/run.json": BUNDLE_HEADER,
    "b/cases.jsonl": [bundle_line("a", "yes", "no"), bundle_line("b", "no", "no")],
}
TABLES = {
    "plain.csv": b'id;model;trial;ok;cost;input\na;x;1;true;0,5;"Q"\na;y;1;no;1;Q\nTotal;;;1;1,5;\n',
    "long.csv": b"case_id,criterion,score,passed,score_min,score_max,cost\na,ok,,true,,,1\na,grade,4,,1,5,1\n",
    "promptfoo.csv": b'q,[small] Answer,Status,Score,Named Scores\nx,a,PASS,1.00,"{""right"":1}"\nz,,ERROR,0.00,\n',
    "old-promptfoo.csv": b"q,[small] Answer\nx,[PASS] (1.00) a\nz,[ERROR] (0.00) down\n",
}


def workbook_parts():
    book, packed = Workbook(), io.BytesIO()
    for row in (["id", "ok", "cost"], ["a", True, 0.5], [7, False, 2]):
        book.active.append(row)
    book.save(packed)
    with zipfile.ZipFile(packed) as archive:
        return {
            name: archive.read(name) for name in archive.namelist() if "theme" not in name and "docProps" not in name
        }


ARCHIVES = {
    "book.xlsx": workbook_parts(),
    "log.eval": {
        "header.json": json.dumps(inspect_log([])).encode(),
        "samples/a_epoch_1.json": json.dumps(inspect_sample("a", {"s": "C"})).encode(),
    },
}


def zipped(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_whole(name, content):
    with tempfile.TemporaryDirectory() as folder, Store(Paths(Path(folder))) as store:
        for part in ("b/run.json", "b/cases.jsonl"):
            write(store, part, DOCUMENTS[part])
        for draft in read_drafts([write(store, name, content)], ImportOptions()):
            assert sum(map(len, draft.batches())) == draft.rows - len(draft.results.unrun)


def test_the_undamaged_files_are_read():
    for name, content in (DOCUMENTS | TABLES | {name: zipped(parts) for name, parts in ARCHIVES.items()}).items():
        read_whole(name, content)


@pytest.mark.parametrize("name", DOCUMENTS)
@given(data=st.data())
def test_an_odd_value_in_a_document(name, data):
    with suppress(UsageError):
        read_whole(name, data.draw(with_an_odd_value(DOCUMENTS[name])))


@pytest.mark.parametrize("name", TABLES)
@given(edits=EDITS)
def test_slips_in_a_table(name, edits):
    with suppress(UsageError):
        read_whole(name, edited(TABLES[name], edits))


@pytest.mark.parametrize("name", ARCHIVES)
@given(data=st.data(), edits=EDITS)
def test_slips_in_an_archive_or_in_one_of_its_parts(name, data, edits):
    parts = ARCHIVES[name]
    part = data.draw(st.sampled_from(sorted(parts)))
    for content in (edited(zipped(parts), edits), zipped(parts | {part: edited(parts[part], edits)})):
        with suppress(UsageError):
            read_whole(name, content)
