"""Commands in scripts, pipes and terminals."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

from tests.support.commands import OLOPROOF
from tests.support.forked import Forked, command, forked, posix
from tests.support.mirrored import wait_until
from tests.support.projects import Project
from tests.support.stocked import POLICY, READING, WRITING, write_selection
from workbench.cli.main import cli

DOCS = Path(__file__).parents[2] / "docs"


def commands(group=cli, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        each = group.get_command(context, name)
        yield from commands(each, (*path, name)) if isinstance(each, click.Group) else [((*path, name), each)]


def options(each):
    return [parameter for parameter in each.params if isinstance(parameter, click.Option)]


def test_every_command_and_option_has_help_and_is_in_the_reference():
    reference = (DOCS / "reference.md").read_text(encoding="utf-8")
    shared, _, table = reference.partition("## Exit codes")[0].partition("| Command |")
    for path, each in commands():
        (row,) = re.findall(rf"^\| `{' '.join(path)}[ `].*", table, re.MULTILINE)
        assert each.help
        for option in options(each):
            assert option.help, (path, option.name)
            for spelling in (*option.opts, *option.secondary_opts):
                assert re.search(rf"[` \[]{spelling}[` \]]", row + shared), (path, spelling)


@posix
def test_json_is_all_that_is_printed_for_results_and_for_errors(stocked):
    for arguments in READING + WRITING[1:]:
        assert "type" not in forked(*arguments, "--json", cwd=stocked).document
    wrong = [("inspect", "nothing"), ("nonsense",), ("runs", "--limit", "0"), ("compare", "latest"), ("verify", "none")]
    wrong += [("scores", "import", "none.csv"), ("run", "--config", "none.yaml"), ("inspect", "\udcff")]
    wrong += [(*path, "--nonsense") for path, each in commands() if any("--json" in o.opts for o in options(each))]
    for arguments in wrong:
        done = forked(*arguments, "--json", cwd=stocked)
        assert (done.returncode, done.document["type"], done.document["exit_code"]) == (2, "error", 2), arguments


def with_a_fault():
    import workbench.actions.run_list

    workbench.actions.run_list.gated_runs = lambda store: 1 / 0
    command("runs", "--json")


@posix
def test_a_fault_of_ours_is_json_too_and_never_reads_as_fail(stocked):
    done = Forked(with_a_fault, cwd=stocked).wait()
    assert (done.returncode, done.document["kind"]) == (5, "internal")
    assert "ZeroDivisionError" in done.stderr


@posix
def test_a_group_alone_shows_its_help(tmp_path):
    assert forked("labels", cwd=tmp_path).stderr.startswith("Usage: ")


@posix
def test_piped_text_has_no_colour_and_no_padding(stocked):
    for arguments in READING + WRITING:
        printed = forked(*arguments, cwd=stocked).stdout
        assert printed and not re.search("\x1b| $", printed, re.MULTILINE), arguments


def into_a_closed_pipe(*arguments):
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, 1)
    command(*arguments)


@posix
@pytest.mark.parametrize(("floor", "exit_code"), [(0.5, 0), (0.8, 3), (0.99, 1)])
def test_a_reader_that_leaves_early_does_not_change_the_exit_code(stocked, floor, exit_code):
    (stocked / "release.yaml").write_text(POLICY.replace("0.5", str(floor)), encoding="utf-8")
    for arguments in (("gate", "latest"), ("gate", "latest", "--json")):
        done = Forked(into_a_closed_pipe, *arguments, cwd=stocked).wait()
        assert (done.returncode, done.stderr) == (exit_code, "")


def in_a_terminal(folder, *arguments, **environment):
    ours, theirs = os.openpty()
    environment = {k: v for k, v in os.environ.items() if "COLOR" not in k} | {"TERM": "xterm"} | environment
    with subprocess.Popen([*OLOPROOF, *arguments], cwd=folder, env=environment, stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    return shown


@posix
def test_a_terminal_gets_colour_unless_it_asks_for_none(stocked):
    assert b"\x1b[32m" in in_a_terminal(stocked, "inspect", COLUMNS="120")
    assert not re.search(rb"\x1b\[(\d+;)*3\d", in_a_terminal(stocked, "inspect", COLUMNS="120", NO_COLOR="1"))


@posix
def test_a_narrow_ascii_terminal_still_shows_whole_names(stocked):
    names = [run["run_id"][-8:] for run in forked("runs", "--json", cwd=stocked).document["runs"]]
    shown = in_a_terminal(stocked, "runs", COLUMNS="40", PYTHONIOENCODING="ascii").decode("ascii")
    shown = re.sub("\x1b.*?m", "", shown)
    assert all(name in shown for name in names)
    assert max(map(len, shown.splitlines())) <= 40


@posix
def test_a_table_that_wraps_breaks_no_name(stocked):
    rule = "answers-are-right-often"
    (stocked / "release.yaml").write_text(POLICY.replace("good", rule), encoding="utf-8")
    shown = re.sub("\x1b.*?m", "", in_a_terminal(stocked, "gate", "latest", COLUMNS="80").decode())
    assert f"Pass  {rule}  right" in shown
    assert max(map(len, shown.splitlines())) <= 80


@posix
def test_a_terminal_breaks_sentences_between_words_but_never_a_command(stocked):
    piped = forked("inspect", cwd=stocked).stdout
    shown = re.sub("\x1b.*?m", "", in_a_terminal(stocked, "inspect", COLUMNS="24").decode())
    sentence = piped.splitlines()[0]
    assert len(sentence) > 24
    assert shown.split()[: len(sentence.split())] == sentence.split()
    assert all(len(line) <= 24 for line in shown.splitlines() if "`" not in line and " " in line)
    assert re.findall("`.*?`", shown) == re.findall("`.*?`", piped) != []


@posix
def test_what_a_newcomer_might_type_is_answered(stocked):
    assert forked("help", "labels", "export", cwd=stocked).stdout.startswith("Usage: oloproof labels export")
    saved = forked("select", "--save", "--json", cwd=stocked).document["id"]
    for typed, answer in {
        "--json runs": "goes after the command",
        "version": "Did you mean '--version'?",
        "runs --limit 0": "not a whole number from 1",
        "inspect --failures --outcome passed": "Give one of them",
        "inspect --case c1 --search x": "shows one case",
        "export sel_0 --output out": f"It has {saved}.",
        f"verify {saved}": ".oloproof/bundles/ID",
        "select none.yaml": "select --help",
    }.items():
        done = forked(*typed.split(), cwd=stocked)
        assert (done.returncode, answer in done.stderr) == (2, True), done.stderr


@posix
def test_files_and_pipes_are_utf8_in_any_locale(tmp_path):
    project = Project(tmp_path, "def answer(n):\n    return 'нет'")
    project.write("release.yaml", "rules: [{id: хорошо, metric: right, min: 0.9}]")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for arguments, word in ((["run"], "хорошо"), (["inspect", "--failures", "--json"], "нет")):
        done = subprocess.run([*OLOPROOF, *arguments], cwd=tmp_path, env=ascii_only, capture_output=True)
        assert word in done.stdout.decode(), done.stderr


def light_command(folder, script, *arguments, **environment):
    """What it prints, having loaded no library that is slow to import."""
    code = (
        f"import atexit, sys; sys.argv = {[script, *arguments]}; from workbench.cli.main import main\n"
        "atexit.register(lambda: print(*{'numpy', 'scipy', 'flask', 'rich'} & set(sys.modules), file=sys.stderr))\n"
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (0, b"")
    return done.stdout.decode()


def test_help_loads_nothing_slow(tmp_path):
    assert "Exit codes" in light_command(tmp_path, "oloproof", "--help")


@posix
@pytest.mark.parametrize("script", ["oloproof", "oloproof-workbench"])
def test_the_shell_completes_commands_options_and_runs(stocked, script):
    def complete(*words):
        asked = {f"_{script.upper().replace('-', '_')}_COMPLETE": "bash_complete", "COMP_CWORD": str(len(words))}
        printed = light_command(stocked, script, COMP_WORDS=" ".join([script, *words]), **asked)
        return [line.partition(",")[2] for line in printed.split()]

    names = [run["run_id"][-8:] for run in forked("runs", "--json", cwd=stocked).document["runs"]]
    assert complete("ru") == ["runs", "run"]
    assert complete("gate", "--po") == ["--policy"]
    assert complete("compare", "latest", "") == complete("push", "") == ["latest", *names]
    saved = forked("select", "--save", "--json", cwd=stocked).document["id"]
    assert complete("export", "sel") == complete("push", "--selection", "") == [saved]


@posix
def test_ctrl_c_in_a_terminal_cancels_the_candidate_in_good_order(tmp_path):
    project = Project(tmp_path, "import time\ndef answer(n):\n    time.sleep(0.05)\n    return 'yes'", size=5000)
    project.write("release.yaml", POLICY)
    project.write("other.yaml", json.dumps(project.settings | {"system": {"name": "b", "callable": "app:answer"}}))
    write_selection(tmp_path, ["oloproof.yaml", "other.yaml"])
    with subprocess.Popen([*OLOPROOF, "select"], cwd=tmp_path, stderr=subprocess.PIPE, process_group=0) as process:
        wait_until(lambda: any(run.stored_cases for run in project.runs()))
        os.killpg(process.pid, signal.SIGINT)
        assert b"nothing is selected" in process.communicate(timeout=60)[1]
    assert (process.returncode, [run.status for run in project.runs()]) == (130, ["CANCELLED"])


@posix
def test_runs_and_comparisons_stay_tables_at_eighty_columns(stocked):
    for arguments, header in ((["runs"], "Run +System +Started"), (["compare", "latest", "latest~1"], "Metric +")):
        assert re.search(header, re.sub("\x1b.*?m", "", in_a_terminal(stocked, *arguments, COLUMNS="80").decode()))
