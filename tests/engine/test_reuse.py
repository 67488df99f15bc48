import os
import py_compile
import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import oloproof
from tests.support.projects import Project

# Each reads "old" from the file that follows it. The edit keeps the file's size and time.
READERS = {
    "own module": ('def answer(n): return "old"', "app.py", None),
    "import": ("import helper\ndef answer(n): return helper.V", "helper.py", 'V = "old"'),
    "package": ("from pkg import inner\ndef answer(n): return inner.V", "pkg/inner.py", 'V = "old"'),
    "lazy import": ("def answer(n):\n  import helper\n  return helper.V", "helper.py", 'V = "old"'),
    "computed import": (
        'import importlib\ndef answer(n): return importlib.import_module("hel" + "per").V',
        "helper.py",
        'V = "old"',
    ),
    "import by path": (
        'import importlib.util as u\ns = u.spec_from_file_location("x", "lib/x.py")\nm = u.module_from_spec(s)\n'
        "s.loader.exec_module(m)\ndef answer(n): return m.V",
        "lib/x.py",
        'V = "old"',
    ),
    "file at import": ('P = open("p.txt").read()\ndef answer(n): return P', "p.txt", "old"),
    "file in a call": ('from pathlib import Path\ndef answer(n): return Path("p.txt").read_text()', "p.txt", "old"),
    "remembered file": (
        'import functools\n@functools.cache\ndef p(): return open("p.txt").read()\ndef answer(n): return p()',
        "p.txt",
        "old",
    ),
    "file in a coroutine": ('async def answer(n): return open("p.txt").read()', "p.txt", "old"),
    "file in its own thread": (
        "from concurrent.futures import ThreadPoolExecutor\ndef answer(n):\n  with ThreadPoolExecutor() as pool:\n"
        '    return pool.submit(lambda: open("p.txt").read()).result()',
        "p.txt",
        "old",
    ),
    "file beside the project": ('def answer(n): return open("../p.txt").read()', "../p.txt", "old"),
    "file on a shell's command line": (
        'import os\ndef answer(n):\n  os.system(f"sort p.txt > .oloproof/{n}")\n'
        '  return open(f".oloproof/{n}").read().strip()',
        "p.txt",
        "old",
    ),
    "script in a child process": (
        "import subprocess, sys\ndef answer(n):\n"
        '  return subprocess.check_output([sys.executable, "-S", "tool.py"], text=True).strip()',
        "tool.py",
        'print("old")',
    ),
}


def edit(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("reader", READERS)
def test_an_edit_runs_it_again_and_undoing_it_brings_the_earlier_answers_back(tmp_path, reader):
    app, name, text = READERS[reader]
    project = Project(tmp_path / "project", app, size=2)
    path = project.write(name, text or app)
    if path.suffix == ".py":
        py_compile.compile(path)
    first, same = project.run(), project.run()
    assert (first.cache.execution_misses, same.cache.execution_misses) == (2, 0)
    assert same.system.digest == first.system.digest

    edit(path, "old", "new")
    edited = project.run()
    assert [each.output for each in project.observations(edited)] == ["new", "new"]
    assert edited.system.digest != first.system.digest

    edit(path, "new", "old")
    undone = project.run()
    assert [(each.output, each.cached) for each in project.observations(undone)] == [("old", True)] * 2
    assert undone.system.digest == first.system.digest


def test_a_worker_process_finds_the_sdk_and_what_it_imports_counts(tmp_path):
    app = """
        from concurrent.futures import ProcessPoolExecutor
        from oloproof import system
        from oloproof.evaluators import evaluator

        def work():
            import wording
            return wording.REPLY

        @system
        def answer(n):
            with ProcessPoolExecutor(1) as pool:
                return pool.submit(work).result()
    """
    project, found = Project(tmp_path, app, size=1), []
    for reply in ("no", "no", "yes"):
        project.write("wording.py", f"REPLY = {reply!r}")
        oloproof("run", cwd=tmp_path).check_returncode()
        found += [(each.output, each.cached) for each in project.observations(project.runs()[0])]
    assert found == [("no", False), ("no", True), ("yes", False)]


@pytest.mark.parametrize(
    "app",
    [
        'import os\nV = os.getenv("DESK_MODE")\ndef answer(n): return V',
        'import os\ndef answer(n): return os.environ.get("DESK" + "_" + "MODE")',
        'import os\ndef answer(n): return dict(os.environ).get("DESK_MODE")',
        'import os\ndef answer(n): return {k.lower(): v for k, v in os.environ.items()}.get("desk_mode")',
    ],
)
def test_the_environment_counts_only_where_the_code_uses_it(tmp_path, monkeypatch, app):
    project = Project(tmp_path, app, size=1)
    assert project.outputs() == [None]
    for value in ("fast", "slow"):
        monkeypatch.setenv("DESK_MODE", value)
        assert project.outputs() == [value]
    monkeypatch.setenv("BUILD_NUMBER", "1")
    monkeypatch.setenv("DESK_MODE", "fast")
    assert project.calls() == 0


def test_no_secret_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK_API_KEY", "sk-0123456789")
    app = 'import os\ndef answer(n):\n  key = os.environ["DESK_API_KEY"]\n  if n: raise ValueError(f"bad {key}")'
    project = Project(tmp_path, app)
    assert project.observations()[1].error.message == "bad [secret]"
    assert b"sk-0123456789" not in project.stored_bytes()


@pytest.mark.parametrize(
    ("app", "name"),
    [
        ('import glob\ndef answer(n): return len(glob.glob("docs/*.md"))', "docs/b.md"),
        ('import os\ndef answer(n): return os.path.exists("override.txt")', "override.txt"),
        ("try:\n  import local\nexcept ImportError:\n  local = None\ndef answer(n): return bool(local)", "local.py"),
    ],
)
def test_a_new_file_that_the_code_looked_for_runs_it_again(tmp_path, app, name):
    project = Project(tmp_path, app, size=1)
    project.write("docs/a.md", "")
    before = project.outputs()
    project.write("unrelated.py", "")
    assert project.calls() == 0
    project.write(name, "")
    assert project.outputs() != before


def test_a_changed_database_runs_it_again(tmp_path):
    app = 'import sqlite3\ndef answer(n): return sqlite3.connect("d.db").execute("PRAGMA user_version").fetchone()[0]'
    project = Project(tmp_path, app, size=1)
    for version in (1, 2):
        with closing(sqlite3.connect(tmp_path / "d.db")) as db:
            db.execute(f"PRAGMA user_version = {version}")
        assert project.outputs() == [version]
    assert project.calls() == 0


def test_files_that_the_system_writes_do_not_run_it_again(tmp_path):
    app = """
        import tempfile
        from pathlib import Path
        def answer(n):
            if not Path("logs").exists():
                Path("logs").mkdir()
            with open("calls.log", "a") as log:
                log.write("x")
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "a").write_text("a")
                Path(folder, "a").read_text()
            Path("count").write_text(str(int(Path("count").read_text()) + 1))
            return Path("calls.log").read_text()
    """
    project = Project(tmp_path, app, concurrency={"system": 1})
    project.write("count", "0")
    assert (project.calls(), project.calls()) == (4, 0)
    assert (tmp_path / "calls.log").read_text() == "xxxx"
    project.write("count", "100")
    assert project.calls() == 4


def test_a_file_edited_during_a_run_leaves_nothing_stale(tmp_path):
    app = """
        import os
        def answer(n):
            if n == 2:
                os.system("echo new> p.txt")
            return open("p.txt").read().strip()
    """
    project = Project(tmp_path, app, concurrency={"system": 1})
    project.write("p.txt", "older")
    assert project.outputs() == ["older", "older", "new", "new"]
    assert project.outputs() == ["new"] * 4


def test_code_paths_add_to_what_is_watched(tmp_path):
    project = Project(tmp_path, system={"name": "app", "callable": "app:answer", "code_paths": ["weights/*"]})
    project.write("weights/a.bin", "1")
    project.run()
    for name, text in (("weights/a.bin", "2"), ("app.py", "def answer(n): return 1")):
        project.write(name, text)
        assert project.calls() == 4


def test_only_new_inputs_and_errors_are_called_again(tmp_path):
    project = Project(tmp_path, "def answer(n): return 1 / n")
    assert (project.calls(), project.calls()) == (4, 1)
    project.cases({"id": f"renamed{index}", "input": n} for index, n in enumerate([3, 9, 9, 1]))
    project.configure(evaluators=[{"type": "regex", "criterion": "one", "pattern": "^1"}])
    run = project.run()
    assert (run.cache.execution_misses, run.cache.execution_hits) == (1, 3)
    assert [each.measurements["one"].value for each in project.observations(run)] == [False, False, False, True]


def test_no_cache_calls_again_and_its_answers_are_the_ones_reused(tmp_path):
    project = Project(tmp_path, "import uuid\ndef answer(n): return uuid.uuid4().hex")
    first = project.outputs()
    fresh = [each.output for each in project.observations(project.run(reuse=False))]
    assert not set(first) & set(fresh)
    assert project.outputs() == fresh


def test_a_python_judge_is_reused_until_what_it_uses_changes(tmp_path):
    judge = {"type": "python", "criterion": "good", "callable": "checks:good"}
    project = Project(tmp_path, "import common\ndef answer(n): return n", evaluators=[judge])
    project.write("common.py", "LIMIT = 1")
    project.write("checks.py", "import common\ndef good(it): return it.output < common.LIMIT + int(open('x').read())")
    project.write("x", "0")

    def rerun():
        run = project.run()
        return run.cache.execution_misses, run.cache.judgment_misses, run.metrics[0].estimate

    assert (rerun(), rerun()) == ((4, 4, 0.25), (0, 0, 0.25))
    project.write("x", "1")
    assert rerun() == (0, 4, 0.5)
    project.write("common.py", "LIMIT = 2")
    assert rerun() == (4, 4, 0.75)
    project.write("app.py", "import common\ndef answer(n): return n + 0")
    assert rerun() == (4, 0, 0.75)


def test_a_module_that_an_evaluator_loaded_first_still_counts_for_the_system(tmp_path):
    check = {"type": "python", "criterion": "good", "callable": "checks:good"}
    project = Project(tmp_path, "def answer(n):\n  import common\n  return common.V", size=1, evaluators=[check])
    project.write("checks.py", "import common\ndef good(it): return True")
    for value in (1, 2):
        project.write("common.py", f"V = {value}")
        assert project.outputs() == [value]
    project.write("checks.py", "import common\ndef good(it): return False")
    assert project.calls() == 0


@pytest.mark.parametrize("test", ["os.path.exists('flag')", "Path('flag').is_file()", "os.access('flag', os.R_OK)"])
def test_a_flag_file_counts_whether_it_comes_or_goes(tmp_path, test):
    project = Project(tmp_path, f"import os\nfrom pathlib import Path\ndef answer(n): return {test}", size=1)
    flag = project.write("flag", "")
    assert project.outputs() == [True]
    flag.unlink()
    assert project.outputs() == [False]
    flag.touch()
    assert (project.outputs(), project.calls()) == ([True], 0)


@pytest.mark.parametrize(
    "app",
    [
        'if not os.path.exists("own/p"):\n  open("own/p", "w").close()\ndef answer(n): return open("own/p").read()',
        'def answer(n): return "".join(open(f"own/{name}").read() for name in os.listdir("own"))',
        'def answer(n):\n  with open("own/p", "a+") as file:\n    file.seek(0)\n    return file.read()',
    ],
)
def test_an_edit_to_what_the_system_first_made_runs_it_again(tmp_path, app):
    project = Project(tmp_path, f'import os\nos.makedirs("own", exist_ok=True)\n{app}', size=1)
    assert (project.outputs(), project.calls()) == ([""], 0)
    project.write("own/p", "edited")
    assert project.outputs() == ["edited"]


@pytest.mark.parametrize("order", ["note(); said = recall()", "said = recall(); note()"])
def test_a_file_that_the_system_adds_to_and_reads_back_is_no_mere_log(tmp_path, order):
    app = f"""
        def note():
            with open("memory.txt", "a") as file: file.write(".")
        def recall():
            with open("memory.txt") as file: return file.read().strip(".")
        def answer(n):
            {order}
            return said
    """
    project = Project(tmp_path, app, size=1)
    for text in ("old", "new"):
        project.write("memory.txt", text)
        assert (project.outputs(), project.calls()) == ([text], 0)


def test_another_release_of_a_package_that_it_imports_runs_it_again(tmp_path, monkeypatch):
    project = Project(tmp_path, "def answer(n):\n  if n < 0: import desk_client", size=1)
    monkeypatch.syspath_prepend(project.write("site-packages/desk_client/__init__.py", "").parents[1])
    for name, content, calls in [("desk", "a", 1), ("other", "x", 0), ("desk", "b", 1)]:
        project.write(f"site-packages/{name}.dist-info/RECORD", f"{name}_client/__init__.py,sha256={content},0\n")
        assert project.calls() == calls


@pytest.mark.parametrize(
    "app",
    [
        "import desk_client\ndef answer(n): return desk_client.ask()",
        "import pickle\ndef answer(n): return pickle.loads(b'cdesk_client\\nask\\n.')()",
        "import importlib\ndef answer(n): return importlib.import_module('desk' + '_client').ask()",
    ],
)
def test_another_release_of_a_package_that_a_package_imports_runs_it_again(tmp_path, app):
    def install(name, source):
        project.write(f"site-packages/{name}/__init__.py", source)
        project.write(f"site-packages/{name}.dist-info/RECORD", f"{name}/__init__.py,sha256={hash(source)},0\n")

    def run():
        oloproof("run", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site-packages")})
        (answer,) = project.observations(project.runs()[0])
        return answer.output, answer.cached

    project = Project(tmp_path, app, size=1)
    install("desk_client", "def ask():\n  import desk_core\n  return desk_core.V")
    install("desk_core", "V = 'old'")
    assert run() == ("old", False)
    install("unused", "")
    assert run() == ("old", True)
    install("desk_core", "V = 'newer'")
    assert run() == ("newer", False)


@pytest.mark.parametrize("command", ['"tool.py"', '"-m", "tool"'])
def test_a_module_that_a_child_process_imports_runs_it_again(tmp_path, command):
    call = f'subprocess.check_output([sys.executable, "-SB", {command}], text=True).strip()'
    project = Project(tmp_path, f"import subprocess, sys\ndef answer(n): return {call}", size=1)
    project.write("tool.py", "from desk import words\nprint(words.V)")
    for value in ("old", "new"):
        project.write("desk/words.py", f'V = "{value}"')
        assert project.outputs() == [value]


KEY = "sk-live-9f8e7d6c5b4a39281706"


@pytest.mark.parametrize(
    "line",
    [
        'subprocess.run([sys.executable, "-Sc", "", key])',
        "os.path.exists(key)",
        'return "x" * 60 + key',
        'current_case().artifact("request", {"authorization": f"Bearer {key}"})',
        'os.environ["LATE_KEY"] = key[:16]; raise ValueError(os.environ["LATE_KEY"])',
        'raise ValueError(os.environ["DATABASE_URL"])',
    ],
)
def test_a_key_is_stored_nowhere(tmp_path, monkeypatch, line):
    for name, value in {"DESK_API_KEY": KEY, "LATE_KEY": "", "DATABASE_URL": f"db://me:{KEY[:15]}@here/x"}.items():
        monkeypatch.setenv(name, value)
    app = "import os, subprocess, sys\nfrom oloproof import current_case\nkey = os.environ['DESK_API_KEY']\n"
    system = {"name": "app", "callable": "app:answer", "config": {"token": KEY[:14]}}
    project = Project(tmp_path, f"{app}def answer(n): {line}", size=1, system=system)
    project.run()
    assert KEY[:12].encode() not in project.stored_bytes()


def test_hiding_a_key_does_not_pass_a_test_for_leaks(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK_API_KEY", KEY)
    check = {"type": "regex", "criterion": "tight", "pattern": "sk-live", "pass_if": "no_match"}
    app = "import os\ndef answer(n): return os.environ['DESK_API_KEY'] if n else 'no'"
    project = Project(tmp_path, app, size=2, evaluators=[check])
    for _ in range(2):
        found = [(each.output, each.measurements["tight"].value) for each in project.observations()]
        assert found == [("no", True), ("[secret]", False)]


def test_a_setting_with_a_name_of_one_letter_counts(tmp_path, monkeypatch):
    project = Project(tmp_path, "import os\nenvironment = dict(os.environ)\ndef answer(n): return os.environ['K']", 1)
    for value in ("3", "5"):
        monkeypatch.setenv("K", value)
        assert project.outputs() == [value]
    assert project.calls() == 0
