"""A full disk, a read-only project, and a store that is damaged or newer than we are."""

import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.browser import client_for, serving
from tests.support.crawling import crawl
from tests.support.forked import Forked, forked, linux, posix
from tests.support.stocked import READING, WRITING, leave_wal, publish, snapshot, write_results
from workbench.store.paths import Paths

pytestmark = posix
SHARING = [("export", "latest", "-o", "../bundle"), ("report", "latest", "--html", "../report.html")]


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def run_ids(folder, **limits):
    return [each["run_id"] for each in forked("runs", "--json", cwd=folder, **limits).document["runs"]]


def test_looking_makes_no_file(stocked):
    run_ids(stocked)
    assert not Paths(stocked).mirror.exists()


def browse():
    """`oloproof ui` and every kind of page that its links lead to."""
    import httpx

    with serving(Path.cwd()) as served:
        assert httpx.get(served.sign_in, follow_redirects=True, trust_env=False).status_code == 200
    pages = crawl(client_for(Path.cwd()), each_kind=1)
    print(json.dumps({address: each.status_code for address, each in pages.items()}))


@pytest.mark.parametrize("left_behind", [(), ("-wal", "-shm"), ("-wal",)], ids=["closed", "killed", "copied"])
def test_a_read_only_project_can_be_read_and_decided(stocked, left_behind):
    publish(stocked)
    if left_behind:
        leave_wal(stocked)
        if "-shm" not in left_behind:
            Path(f"{Paths(stocked).evidence}-shm").unlink()
    before = snapshot(stocked)
    with read_only(stocked):
        assert len(run_ids(stocked, ordinary=True)) == (3 if left_behind else 4)
        for arguments in READING + SHARING:
            done = forked(*arguments, "--json", cwd=stocked, ordinary=True)
            assert done.returncode == 0, (arguments, done.stderr)
            assert ("not kept" in done.stderr) == (arguments[0] in ("gate", "compare"))
        for arguments in WRITING[:2] + WRITING[3:]:
            done = forked(*arguments, "--json", cwd=stocked, ordinary=True)
            assert (done.returncode, done.document["kind"]) == (5, "store"), (arguments, done.stderr)
        pages = Forked(browse, cwd=stocked, ordinary=True).wait()
        assert pages.returncode == 0, pages.stderr
        assert set(pages.document.values()) == {200}
    assert snapshot(stocked) == before


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("this account may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@linux
@pytest.mark.parametrize("room", [0, 40_000, 150_000])
def test_a_full_disk_is_named_loses_nothing_and_can_still_be_read(stocked, small_disk, room):
    write_results(stocked / "new.csv", 5000)
    project = shutil.copytree(stocked, small_disk / "project")
    kept = run_ids(stocked)
    with (small_disk / "filler").open("wb", buffering=0) as filler:
        with suppress(OSError):
            while filler.write(bytes(4096)):
                pass
        filler.truncate(filler.tell() - room)
    for arguments in [("runs",), ("inspect",), ("diagnose", "latest"), ("select",)]:
        done = forked(*arguments, cwd=project)
        assert done.returncode == 0, (arguments, done.stderr)
    assert forked("scores", "import", "new.csv", cwd=project).returncode == 5
    local = [("export", "latest", "-o", "bundle"), ("report", "latest", "--html", "report.html")]
    for arguments in [*WRITING[::-1], *local, ("labels", "export", kept[-1], "--out", "more.csv")]:
        done = forked(*arguments, cwd=project)
        said = done.stderr + done.stdout
        assert done.returncode == 0 or (done.returncode == 5 and ("full" in said or "space" in said)), (arguments, said)
    assert not list(project.rglob("*.tmp"))
    assert not (project / "more.csv").exists() or done.returncode == 0
    (small_disk / "filler").unlink()
    assert set(kept) <= set(run_ids(project))
    for arguments in WRITING:
        assert forked(*arguments, cwd=project).returncode == 0


def test_an_import_that_outgrows_its_room_stores_nothing(stocked):
    write_results(stocked / "new.csv", 20_000)
    kept = run_ids(stocked)
    done = forked("scores", "import", "new.csv", "--json", cwd=stocked, file_size=600_000)
    assert (done.returncode, done.document["kind"]) == (5, "store")
    assert "full" in done.stderr
    assert run_ids(stocked) == kept


def _pragma(file, text):
    with closing(sqlite3.connect(file)) as db:
        db.execute(text)


def _newer_and_killed(file):
    _pragma(file, "PRAGMA user_version = 99")
    leave_wal(file.parents[2])


def _foreign(file):
    file.unlink()
    _pragma(file, "CREATE TABLE notes (text)")


DAMAGE = {
    "not a database": (lambda file: file.write_bytes(b"version https://git-lfs\n" * 9), "damaged"),
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:40_000]), "damaged"),
    "zeroed": (lambda file: file.write_bytes(file.read_bytes()[:16384].ljust(file.stat().st_size, b"\0")), "damaged"),
    "another program's": (_foreign, "damaged"),
    "newer": (_newer_and_killed, "Upgrade"),
}


@pytest.fixture(scope="module")
def addresses(stocked_once, tmp_path_factory):
    copy = shutil.copytree(stocked_once, tmp_path_factory.mktemp("crawled") / "project")
    return [*crawl(client_for(copy), each_kind=1), "/api/runs"]


@pytest.mark.parametrize("kind", DAMAGE)
def test_an_unusable_store_is_named_everywhere_and_left_as_it_is(stocked, addresses, kind):
    damage, words = DAMAGE[kind]
    damage(Paths(stocked).evidence)
    before = snapshot(stocked)
    for arguments in [*READING, *WRITING, *SHARING, ("labels", "export", "latest", "--out", "more.csv")]:
        done = forked(*arguments, "--json", cwd=stocked)
        assert (done.returncode, done.document["kind"]) == (5, "store"), (arguments, done.stderr)
        assert words in done.stderr and "evidence.sqlite" in done.stderr
    client = client_for(stocked)
    for address in addresses:
        page = client.get(address, follow_redirects=True)
        assert (page.status_code, words in page.text) == (503, True), address
    assert snapshot(stocked) == before


def test_damage_anywhere_in_the_file_is_never_called_our_fault(stocked):
    evidence, draw = Paths(stocked).evidence, random.Random(0)
    whole = evidence.read_bytes()
    used = [start for start in range(0, len(whole), 512) if any(whole[start : start + 512])]
    for start in draw.sample(used, 24):
        evidence.write_bytes(whole[:start] + draw.choice([bytes(512), draw.randbytes(512)]) + whole[start + 512 :])
        for arguments in (("inspect", "latest", "--failures"), ("select",)):
            forked(*arguments, cwd=stocked)


@posix
def test_commands_say_that_the_published_store_is_damaged(tmp_path):
    published = Paths(tmp_path).published
    published.parent.mkdir()
    published.write_bytes(b"not a database" * 500)
    done = forked("runs", "--json", cwd=tmp_path)
    assert done.document["runs"] == []
    assert "store.sqlite: It could not be read" in done.stderr


@posix
def test_a_file_that_cannot_be_written_is_named_and_not_its_draft(stocked):
    (stocked / "plain").write_text("")
    for arguments in (("report", "latest", "--html", "plain/r.html"), ("export", "latest", "-o", "plain/bundle")):
        said = forked(*arguments, cwd=stocked).stderr
        assert "plain" in said and ".tmp" not in said
