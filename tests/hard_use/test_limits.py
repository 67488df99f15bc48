"""Input past a limit is refused, and awkward input under it is taken, within a cap on memory and CPU time."""

import json
import zipfile

import pytest

from tests.support.forked import Forked, command, forked, linux
from tests.support.projects import Project
from workbench.engine.evaluators import runaway

pytestmark = linux
CAP = {"memory": 400 * 2**20, "seconds": 30}
DEEP = "[" * 200_000 + "]" * 200_000
LAUGHS = "a0: &a0 [x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
SELECTION = ".oloproof/bundles/sel_0/selection.json"
IMPORT, LABELS, VERIFY = ("scores", "import", None), ("labels", "import", None), ("verify", "b")


def text(make):
    return lambda path: path.write_text(make(), encoding="utf-8")


def hollow(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def swelling(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", "{}")
        archive.filelist[0].file_size = 2**31


def candidates():
    names = "".join(f"    c{n}: latest~{n}\n" for n in range(101))
    return f"select:\n  candidates:\n{names}  objective: {{metric: right, direction: maximize}}\n"


PAST = {
    "table size": ("t.csv", hollow(2**30 + 1), IMPORT, "1 GiB"),
    "table rows": ("t.csv", text(lambda: "id,ok\n" + "a,1\n" * 5_000_100), IMPORT, "5,000,000 rows"),
    "table columns": ("t.csv", text(lambda: ("a," * 2000 + "\n") * 10_000), IMPORT, "1,000 columns"),
    "JSONL rows": ("t.jsonl", text(lambda: "{}\n" * 10_000_000), IMPORT, "5,000,000 rows"),
    "JSONL keys": ("t.jsonl", text(lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(50_000))), IMPORT, "columns"),
    "JSONL cells": (
        "t.jsonl",
        text(lambda: "".join(f'{{"k{n % 1000}": 1}}\n' for n in range(100_001))),
        IMPORT,
        "100,000,000 cells",
    ),
    "JSON nesting": ("t.json", text(lambda: DEEP), IMPORT, "200 levels"),
    "workbook": ("t.xlsx", swelling, IMPORT, "unpacks to more"),
    "Inspect log": ("t.eval", swelling, IMPORT, "unpacks to more"),
    "labels": ("t.csv", hollow(2**30 + 1), LABELS, "1 GiB"),
    "dataset size": ("cases.jsonl", hollow(2**30 + 1), ("run",), "1 GiB"),
    "dataset nesting": ("cases.jsonl", text(lambda: f'{{"input": {DEEP}}}'), ("run",), "200 levels"),
    "YAML size": ("oloproof.yaml", hollow(2**32), ("run",), "500 KB"),
    "YAML nesting": ("release.yaml", text(lambda: f"rules: {DEEP}"), ("run",), "50 levels"),
    "YAML aliases": ("select.yaml", text(lambda: LAUGHS), ("select",), "200,000 values"),
    "candidates": ("select.yaml", text(candidates), ("select",), "100"),
    "selection size": (SELECTION, hollow(2**32), ("export", "sel_0", "-o", "out"), "20 MB"),
    "selection nesting": (SELECTION, text(lambda: DEEP), ("export", "sel_0", "-o", "out"), "not a readable"),
    "bundle size": ("b/bundle.json", hollow(2**32 + 1), VERIFY, "4 GiB"),
}


@pytest.mark.parametrize("limit", PAST)
def test_input_past_a_limit_is_refused(tmp_path, limit):
    name, write, arguments, words = PAST[limit]
    Project(tmp_path)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    write(tmp_path / name)
    done = forked(*(each or name for each in arguments), cwd=tmp_path, **CAP)
    (tmp_path / name).unlink()
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def unpack_a_swelling_push():
    import gzip

    from workbench.analysis.evidence.packing import TooLargeError, unpacked

    with pytest.raises(TooLargeError):
        unpacked(gzip.compress(bytes(2**24)) * 256)


def test_a_push_that_swells_to_four_gigabytes_is_refused(tmp_path):
    done = Forked(unpack_a_swelling_push, cwd=tmp_path, **CAP).wait()
    assert done.returncode == 0, done.stderr


def table(header, rows):
    return "\n".join(",".join(map(str, row)) for row in (header, *rows))


AWKWARD = {
    "many criteria": lambda: table(
        ["id", *(f"k{n}" for n in range(300))], ([f"c{r}", *(r * n % 7 > 1 for n in range(300))] for r in range(30))
    ),
    "many columns": lambda: table(
        ["id", "ok", *(f"k{n}" for n in range(998))],
        ([f"c{r}", r % 3 > 0, *(f"v{r * n % 5}" for n in range(998))] for r in range(30)),
    ),
    "one huge cell": lambda: table(
        ["id", "ok", "input", "note"], [["a", False, "word " * 1_000_000, "1" * 1_000_000 + "x"], ["b", True, "c", "d"]]
    ),
    "many repeats": lambda: table(["id", "repeat", "ok"], ([f"c{r % 2}", r // 2, r % 5 > 0] for r in range(10_000))),
    "many values": lambda: table(["id", "ok", "user"], ([r, r % 5 > 0, f"u{r % 9000}"] for r in range(18_000))),
}


@pytest.mark.parametrize("shape", AWKWARD)
def test_an_awkward_table_under_the_limits_goes_through_the_whole_chain(tmp_path, shape):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(AWKWARD[shape](), encoding="utf-8")
    for line in ("scores import a.csv b.csv", "inspect --failures", "diagnose", "compare latest latest~1"):
        done = forked(*line.split(), cwd=tmp_path, **CAP)
        assert done.returncode == 0, (line, done.stderr)


def impatient_run():
    runaway.MAX_CHECK_SECONDS = 0.1
    command("run", "--json")


@pytest.mark.parametrize(
    "check", [{"type": "regex", "pattern": "^(a+)+$"}, {"type": "json_schema", "schema": {"pattern": "^(a+)+$"}}]
)
def test_a_pattern_that_backtracks_for_ever_ends_the_run_and_is_named(tmp_path, check):
    Project(tmp_path, "def answer(n):\n    return 'a' * 80 + '!'", size=500, evaluators=[check | {"criterion": "r"}])
    done = Forked(impatient_run, cwd=tmp_path, seconds=10).wait()
    ended = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, ended["status"]) == (5, "RUN_ERROR")
    assert "oloproof.yaml:" in ended["reason"] and "took over 0.1 s on case c" in ended["reason"]
