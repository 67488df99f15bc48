"""Whatever happened to a file, its reader takes it or refuses it with a message. Results files: tests/imports."""

import json
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.damage import EDITS, edited
from tests.support.forked import forked, posix
from workbench.actions.label_sheets import import_sheet
from workbench.actions.running import check_project
from workbench.analysis.evidence.packing import packed, unpacked
from workbench.analysis.evidence.rederiving import rederive
from workbench.project.dataset import read_dataset
from workbench.project.policy import read_policy
from workbench.project.selection import read_select_file
from workbench.project.tables import read_table
from workbench.records.bundles import MismatchError
from workbench.records.errors import UsageError
from workbench.store.bundles import decode_selection
from workbench.store.exports import read_folder
from workbench.store.paths import Paths
from workbench.store.store import Store

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def read_labels(path):
    with Store(Paths(path.parent)) as store:
        import_sheet(store, path, "synthetic")


READERS = {
    "a.csv": read_table,
    "cases.jsonl": read_dataset,
    "cases.csv": read_dataset,
    "oloproof.yaml": check_project,
    "release.yaml": read_policy,
    "select.yaml": read_select_file,
    "labels.csv": read_labels,
    "selection.json": lambda path: decode_selection(path.read_bytes(), path.name),
}


@pytest.fixture(scope="module")
def project(stocked_once, tmp_path_factory):
    folder = shutil.copytree(stocked_once, tmp_path_factory.mktemp("read") / "project")
    saved = forked("select", "--save", "--json", cwd=folder).document["id"]
    shutil.copy(Paths(folder).bundles / saved / "selection.json", folder)
    forked("export", saved, "-o", "bundle", cwd=folder)
    (folder / "cases.csv").write_bytes(b'id,input.q,expected,metadata,topic\na,one,"[1]","{""k"": 1}",x\nb,two,no,,y\n')
    for name in ("a.csv", "cases.jsonl", "labels.csv"):
        (folder / name).write_bytes(b"".join((folder / name).read_bytes().splitlines(keepends=True)[:4]))
    for name, read in READERS.items():
        read(folder / name)
    return folder


@posix
@pytest.mark.parametrize("name", READERS)
@given(edits=EDITS)
def test_an_edited_file_is_read_or_refused(project, name, edits):
    copy = project / f"edited-{name}"
    copy.write_bytes(edited((project / name).read_bytes(), edits))
    with suppress(UsageError):
        READERS[name](copy)


@posix
@settings(max_examples=40)
@given(data=st.data(), edits=EDITS)
def test_an_edited_bundle_or_push_never_verifies_as_something_else(project, data, edits):
    files = read_folder(project / "bundle")
    name = data.draw(st.sampled_from(sorted(files)))
    with suppress(UsageError, MismatchError):
        assert rederive(files | {name: edited(files[name], edits)}).manifest == rederive(files).manifest
    with suppress(UsageError):
        assert unpacked(edited(packed(files), edits)) == files


@given(st.lists(st.tuples(VALUES.filter(lambda value: value is not None), VALUES), min_size=1, max_size=3))
def test_a_dataset_holds_exactly_what_was_written(tmp_path_factory, pairs):
    file = tmp_path_factory.getbasetemp() / "written.jsonl"
    lines = (json.dumps({"input": given, "expected": expected}, ensure_ascii=False) for given, expected in pairs)
    file.write_bytes("\r\n".join(lines).encode())
    assert [(case.input, case.expected) for case in read_dataset(file).cases] == pairs
