"""The published engine's bundles, against the figures that it wrote beside them."""

import json
import shutil
import tarfile

import pytest

from tests.support.peer import start_peer, write_peer_project
from tests.support.results import BUNDLE_HEADER, bundle_line, counts, metric, observations, write
from workbench.actions.importing import ImportOptions, import_files, import_report
from workbench.records.errors import UsageError

FLAKY_APP = """\
from collections import Counter

calls = Counter()


def reply(ticket):
    n = ticket["n"]
    calls[n] += 1
    if n == 7 and calls[n] == 2:
        raise RuntimeError("down")
    return {"label": f"other {calls[n]}" if (n + calls[n]) % 5 == 0 else "billing"}
"""


def their_metrics(bundle):
    run = json.loads((bundle / "run.json").read_text(encoding="utf-8"))["run"]
    plain = {each["id"] for each in run["metric_specs"] if each["id"] == each["criterion"] and not each["ranking"]}
    return [each for each in run["metrics"] if each["metric"] in plain]


def assert_agrees(run, bundle):
    for theirs in their_metrics(bundle):
        ours = metric(run, theirs["metric"])
        assert ours.estimate == pytest.approx(theirs["estimate"])
        for count in ("n_total", "n_observed", "n_missing"):
            assert getattr(ours, count) == theirs[count]
        assert (run.repeats, ours.n_flaky) == (theirs["replicates"], theirs["n_flaky"])


def test_every_sample_bundle(store, shared, tmp_path):
    for archive in (shared / "stores").glob("*.tar.gz"):
        with tarfile.open(archive) as opened:
            opened.extractall(tmp_path / "samples", filter="data")
    bundles = [each.parent for each in tmp_path.glob("samples/*/.oloproof/bundles/*/run.json")]
    runs = [import_files(store, [bundle])[0] for bundle in bundles]
    assert max(run.repeats for run in runs) == 3
    for run, bundle in zip(runs, bundles, strict=True):
        assert_agrees(run, bundle)


def test_repeats_are_whole_inside_their_project_and_the_first_stands_alone_outside_it(store, peer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("peer")
    project = write_peer_project(folder / "project", 20)
    (project / "app.py").write_text(FLAKY_APP, encoding="utf-8")
    with (project / "oloproof.yaml").open("a", encoding="utf-8") as file:
        file.write("replicates: 3\n")
    for arguments in (["run"], ["export", "latest", "--output", "out"]):
        start_peer(peer, *arguments, cwd=project, home=folder / "home").communicate()
    (bundle,) = (each.parent for each in (project / "out").rglob("run.json"))
    (whole,) = import_files(store, [bundle])
    assert_agrees(whole, bundle)
    assert observations(store, whole)["t00007", 1].error.message == "down"

    report = import_report(store, [shutil.copytree(bundle, folder / "sent")], ImportOptions())
    (sent,) = report.imported
    # On its first call, the app fails the four tickets 4, 9, 14 and 19.
    assert (sent.new, sent.run.repeats, counts(sent.run, "routed")) == (True, 1, (16, 20, 0))
    assert "first repeat alone" in " ".join(report.readings[0].notes)


def bundle_of(store, lines):
    write(store, "b/run.json", BUNDLE_HEADER)
    return write(store, "b/cases.jsonl", lines).parent


@pytest.mark.parametrize("order", [1, -1])
def test_a_repeat_belongs_to_its_case_and_number_in_any_order_of_lines(store, order):
    lines = [
        bundle_line("a", "yes", "no", "yes"),
        bundle_line("b", "no", "no", "yes"),
        bundle_line("c", "yes", "yes", "no"),
    ]
    (run,) = import_files(store, [bundle_of(store, lines[::order])])
    found = {key: each.measurements["ok"].value for key, each in observations(store, run).items()}
    assert [[found.get((case, n)) for n in range(3)] for case in "abc"] == [[1, 0, 1], [0, 0, 1], [1, 1, 0]]
    assert counts(run, "ok") == (round(5 / 3, 9), 3, 0)


def test_exclusions_and_cases_never_run_are_kept(store):
    excluded = bundle_line("b", "no") | {"judgments": {"ok": {"status": "NOT_APPLICABLE"}}}
    (run,) = import_files(store, [bundle_of(store, [bundle_line("a", "yes"), excluded, {"scenario": {"id": "unrun"}}])])
    assert (counts(run, "ok"), run.metrics[0].n_excluded, run.stored_cases) == ((1, 1, 1), 1, 2)


def test_one_file_of_a_bundle_says_what_it_is(store):
    with pytest.raises(UsageError, match="one file of a bundle"):
        import_files(store, [write(store, "cases.jsonl", [bundle_line("a", "yes")])])
