import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from tests.support.selections import CHEAPEST, POLICY, in_memory, worked_example
from workbench.analysis.selection.choice import select
from workbench.records.errors import NotFoundError, UsageError
from workbench.store.bundles import find_selection, list_selections, save_selection, selection_path

RUNS = in_memory(worked_example(1000))
FIRST = select(RUNS, POLICY, CHEAPEST)
SECOND = select(RUNS, POLICY, replace(CHEAPEST, cap=50))


def test_saving_twice_makes_one_that_reads_without_any_run(store):
    saved = save_selection(store.paths, FIRST)
    assert save_selection(store.paths, select(RUNS, POLICY, CHEAPEST)) == saved
    assert list_selections(store.paths) == ([saved], [])
    assert saved.selection == FIRST
    assert not store.paths.evidence.exists()


def test_saves_at_the_same_moment_leave_one_whole_file(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: save_selection(store.paths, FIRST), range(8)))
    assert [file.name for file in (store.paths.bundles / FIRST.id).iterdir()] == ["selection.json"]
    assert find_selection(store.paths, FIRST.id).selection == FIRST


def test_it_is_found_by_its_id_or_digest_and_by_nothing_else(store):
    save_selection(store.paths, FIRST)
    for name in (FIRST.id, FIRST.digest, FIRST.digest.removeprefix("sha256:")):
        assert find_selection(store.paths, name).selection == FIRST
    for name in ("", "..", f"../bundles/{FIRST.id}", FIRST.digest[:-1] + "x", SECOND.id):
        with pytest.raises(NotFoundError):
            find_selection(store.paths, name)


def test_a_file_saved_again_by_an_editor_still_reads(store):
    save_selection(store.paths, FIRST)
    file = selection_path(store.paths, FIRST.id)
    file.write_text(json.dumps(json.loads(file.read_bytes()), indent=4), encoding="utf-8-sig", newline="\r\n")
    assert find_selection(store.paths, FIRST.id).selection == FIRST


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace(b"No candidate qualifies", b"agent_b is selected"), "edited"),
        (lambda text: text.replace(b'"estimate": 0.94', b'"estimate": 0.95'), "edited"),
        (lambda text: text.replace(b'"format": 1', b'"format": 2'), "newer"),
        (lambda text: text[:500], "not a readable selection"),
        (lambda text: b"[]", "not a readable selection"),
        (lambda text: b"\xff\xfe", "not a readable selection"),
    ],
)
def test_a_damaged_file_is_reported_hides_nothing_and_is_mended_by_saving_again(store, damage, message):
    save_selection(store.paths, FIRST)
    other = save_selection(store.paths, SECOND)
    file = selection_path(store.paths, FIRST.id)
    file.write_bytes(damage(file.read_bytes()))
    saved, (unreadable,) = list_selections(store.paths)
    assert (saved, unreadable.id) == ([other], FIRST.id)
    with pytest.raises(UsageError, match=message):
        find_selection(store.paths, FIRST.id)
    save_selection(store.paths, FIRST)
    assert list_selections(store.paths)[1] == []
