"""The demo project: the packaged examples, really run, in one store.

It is built by `python -m workbench.actions.demo STEP FOLDER`, so that the server never loads the examples' code.
"""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML

from workbench.actions.comparing import keep, pair, report_on
from workbench.actions.intervening import Change, intervene
from workbench.actions.running import Observer, Request, check_project, read_request, run_request
from workbench.actions.select_file import Runner, select_from_file
from workbench.actions.starting import start_project
from workbench.project.config import PROJECT_FILE
from workbench.project.policy import POLICY_FILE, read_policy
from workbench.project.selection import Entry, read_select_file
from workbench.records.cases import Observation
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.store.bundles import save_selection
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store

# Each release of the support desk: its version, its number of tickets, and the settings that it changed.
_RELEASES: list[tuple[str, int, dict[str, object]]] = [
    ("1.0", 400, {"languages": ["en"], "mask_cards": False, "fold_accents": False}),
    ("1.1", 400, {"languages": ["en", "pt"]}),
    ("1.2", 400, {"languages": ["en", "pt", "de"]}),
    ("2.0", 800, {}),
    ("2.1", 800, {"mask_cards": True}),
    ("2.2", 800, {"fold_accents": True}),
]
_CRASH_AT = 200
_EARLY_RULES = ("routing", "card-leaks")
_SELECT_FILES = ("select-close.yaml", "select-variants.yaml", "select-pilot.yaml", "select.yaml")


def build(root: Path) -> None:
    """Ends the process, without warning, in the middle of the desk's last release. `resume` goes on from there."""
    with Store(Paths(root)) as store:
        _choose_among_agents(store, root / "candidates")
        _run_example(store, root / "agent")
        request, run = _run_example(store, root / "rag")
        intervene(store, request, run, "right_answer", Change("gold_context"))
        _release_the_desk(store, root / "desk")


def resume(root: Path) -> None:
    with Store(Paths(root)) as store:
        request = read_request(root / "desk" / PROJECT_FILE)
        latest = run_request(store, request).run
        pairing = pair(store, latest, find_run(store, "latest~2"))
        keep(store, report_on(store, pairing, request.policy or Policy()))


def _run_example(store: Store, folder: Path) -> tuple[Request, Run]:
    start_project(folder, folder.name)
    request = read_request(folder / PROJECT_FILE)
    return request, run_request(store, request).run


def _choose_among_agents(store: Store, folder: Path) -> None:
    start_project(folder, "candidates")
    run_ids: dict[Path, str] = {}

    def run(entry: Entry, policy: Policy) -> str:
        if entry.path not in run_ids:
            run_ids[entry.path] = run_request(store, read_request(entry.path)).run.run_id
        return run_ids[entry.path]

    runner = Runner(lambda entry: check_project(entry.path), run)
    for name in _SELECT_FILES:
        selection = select_from_file(store, read_select_file(folder / name), read_policy(folder / POLICY_FILE), runner)
        save_selection(store.paths, selection)


def _release_the_desk(store: Store, folder: Path) -> None:
    start_project(folder, "desk")
    dataset, yaml = folder / "cases.jsonl", YAML()
    tickets, project = dataset.read_bytes().splitlines(keepends=True), yaml.load(folder / PROJECT_FILE)
    policy = read_policy(folder / POLICY_FILE)
    early_policy = Policy(tuple(rule for rule in policy.rules if rule.id in _EARLY_RULES))
    settings: dict[str, object] = {}
    for version, size, changes in _RELEASES:
        settings |= changes
        project["system"].update(version=version, config=dict(settings))
        yaml.dump(project, folder / PROJECT_FILE)
        (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        dataset.write_bytes(b"".join(tickets[:size]))
        request = replace(read_request(folder / PROJECT_FILE), policy=early_policy, written_policy=None)
        run_request(store, request, _Crash() if version == _RELEASES[-1][0] else None)


class _Crash(Observer):
    """Leaves a run that was really interrupted."""

    def finished(self, observations: Sequence[Observation]) -> None:
        if any(each.position > _CRASH_AT for each in observations):
            os._exit(0)


if __name__ == "__main__":
    {"build": build, "resume": resume}[sys.argv[1]](Path(sys.argv[2]))
