"""While a published run is only partly mirrored, nothing is concluded from it, and nothing is stored."""

import pytest

from tests.support.browser import client_for
from tests.support.checking import faults_in
from tests.support.published import PublishedStore, now, scenarios
from workbench.sources.published import copying
from workbench.sources.published.mirroring import catch_up
from workbench.store.paths import Paths

SIZE = 60


class PausedError(Exception):
    pass


@pytest.fixture
def runs(request, tmp_path, monkeypatch):
    """Two judged runs of one suite, the newer first, with the mirror stopped after so many batches."""
    cases, ids = scenarios(SIZE), []
    with PublishedStore(tmp_path) as published, published.transaction():
        suite = published.suite(cases)
        for _ in range(2):
            run = published.start(suite, kind="LLM_JUDGE")
            for index, case in enumerate(cases):
                published.link(run, case["id"], published.answer({"correct": index % 4 > 0}))
            ids.insert(0, published.finish(run, [published.rate("correct", 45, SIZE)])["id"])
        label = {"suite_digest": suite, "scenario_id": cases[0]["id"], "criterion": "correct", "passed": True}
        given = {"labelled_by": "synthetic", "labelled_at": now(), "purpose": "measurement"}
        answer = published.get("run_cases", f"{ids[1]}:{cases[0]['id']}")["execution_id"]
        published.put("labels", label | given | {"execution_id": answer, "measurement_sample_run_id": ids[1]})
    batches, copy_cases = iter(range(request.param)), copying.Copier._copy_cases

    def pausing(copier, batch):
        if next(batches, None) is None:
            raise PausedError
        copy_cases(copier, batch)

    with monkeypatch.context() as patch, pytest.raises(PausedError):
        patch.setattr(copying, "_BATCH_CASES", 16)
        patch.setattr(copying.Copier, "_copy_cases", pausing)
        catch_up(Paths(tmp_path))
    return ids


@pytest.mark.parametrize("runs", [0, 1], ids=["no suite yet", "some cases"], indirect=True)
def test_what_is_there_is_shown_and_all_else_waits_for_the_rest(runs, tmp_path):
    client, (new, old) = client_for(tmp_path), runs
    for address in ("/runs", f"/runs/{new}", f"/runs/{new}/cases", "/compare", "/candidates"):
        assert (address, faults_in(client.get(address))) == (address, [])
    waiting = [
        f"/api/runs/{new}",
        f"/api/runs/{new}/cases",
        f"/runs/{new}?level=99",
        f"/runs/{new}/cases.csv",
        f"/runs/{new}/diagnosis",
        f"/runs/{new}/label",
        "/judges",
        f"/compare?candidate={new}&baseline={old}",
        f"/candidates/new?run={new}&run={old}",
    ]
    writes = [f"/runs/{new}/decide", f"/runs/{new}/label", "/compare/baseline", waiting[-1]]
    form = {"candidate": new, "baseline": old, "verdict": "pass", "answer": "0", "by": "me"}
    assert {client.get(each).status_code for each in waiting} == {409}
    assert {client.post(each, data=form).status_code for each in writes} == {409}
    assert "data-revision" in client.get(waiting[4]).text and "data-revision" not in client.post(writes[0]).text
    assert not Paths(tmp_path).bundles.exists()

    catch_up(Paths(tmp_path))
    assert {client.get(each).status_code for each in waiting} == {200}
    assert client.get(f"/api/runs/{new}").json["outcomes"]["failed"] == 15
    assert client.get(f"/api/runs/{new}/cases?q=ticket").json["total"] == SIZE
    assert client.get(f"/api/runs/{new}/diagnosis").json["failures"] == 15


@pytest.mark.parametrize("runs", [4], indirect=True)
def test_a_whole_run_is_not_decided_on_a_part_of_its_judges_labels(runs, tmp_path):
    client = client_for(tmp_path)
    assert client.get(f"/api/runs/{runs[0]}").json["stored_cases"] == SIZE
    assert client.post(f"/runs/{runs[0]}/decide").status_code == 409
    catch_up(Paths(tmp_path))
    assert client.post(f"/runs/{runs[0]}/decide").status_code == 303
