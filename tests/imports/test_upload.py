import io

import pytest

from tests.support.browser import client_for, serving
from tests.support.results import write
from workbench.actions import uploads
from workbench.store.cases import all_cases
from workbench.store.runs import list_runs

TABLE = "task,ok,<b>grade</b>\nt1,true,4\nt2,false,2\n"


def upload(client, name, content):
    return client.post("/import", data={"files": (io.BytesIO(content.encode()), name)})


def test_the_mapping_is_corrected_before_anything_is_stored(store, page):
    with serving(store.paths.root) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/import")
        page.set_input_files("#files", write(store, "my bot.csv", TABLE))
        page.get_by_role("button", name="Preview").click()
        assert page.inner_text("#problem").startswith("my bot.csv has no column case_id")
        page.get_by_label("Read task as").select_option("id")
        page.get_by_label("Range of <b>grade</b>").fill("0:5")
        page.click("#update")
        page.get_by_text("measure from 0 to 5").wait_for()
        assert page.inner_text("h1") == "Ready to import 1 system on 2 cases."
        assert not store.paths.evidence.exists()
        page.click("#import")
        page.wait_for_url("**/runs/run_*")
    (run,) = list_runs(store)
    assert (run.system.name, run.evaluator("<b>grade</b>").score_range) == ("my bot", (0, 5))
    assert not list((store.paths.private / "uploads").iterdir())


def test_a_code_page_is_chosen_on_the_page(store, page):
    with serving(store.paths.root) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/import")
        page.set_input_files("#files", write(store, "pl.csv", "id,ok,input\na,1,Dziękuję\n".encode("cp1250")))
        page.get_by_role("button", name="Preview").click()
        assert page.inner_text("#problem").startswith("pl.csv, line 2: the text after 'a,1,Dzi' is not UTF-8.")
        page.get_by_label("pl.csv").select_option("cp1250")
        page.click("#update")
        page.get_by_text("Dziękuję").wait_for()
        page.click("#import")
        page.wait_for_url("**/runs/run_*")
    assert [case.input for case in all_cases(store, list_runs(store)[0])] == ["Dziękuję"]


def test_a_refused_import_returns_to_its_preview(store):
    client = client_for(store.paths.root)
    address = upload(client, "a.csv", TABLE).location
    answer = client.post(address, data={"as.task": "id", "range.ok": "5:1"}, follow_redirects=True)
    assert "is not a range" in answer.text
    assert not store.paths.evidence.exists()
    client.post(f"{address}/discard")
    assert "no longer waiting" in client.get(address, follow_redirects=True).text
    assert client.post(address).status_code == 404


@pytest.mark.parametrize("name", ["../../a.csv", "..", "é" * 300 + ".csv", "a.exe"])
def test_any_file_name_stays_inside_the_upload(store, name):
    client = client_for(store.paths.root)
    address = upload(client, name, "id,ok\na,1\n").location
    assert client.get(address).status_code == 200
    assert len(list((store.paths.private / "uploads" / address.rpartition("/")[2] / "1").iterdir())) == 1


def test_nonsense_is_refused(store, monkeypatch):
    client = client_for(store.paths.root)
    address = upload(client, "a.csv", TABLE).location
    assert client.get(f"{address}?as.task=nothing").status_code == 400
    assert client.get(f"{address}?encoding.1=idna").status_code == 400
    assert client.post("/import").status_code == 400
    assert client.get("/api/import/nothing").status_code == 404
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)
    assert upload(client, "a.csv", TABLE).status_code == 400


def test_a_note_never_names_where_the_upload_waits(store):
    client = client_for(store.paths.root)
    page = client.get(upload(client, "a.csv", "id,ok\na,1\nb,1\nTotal,2\n").location).text
    assert "summary at the end, from line 4." in page and str(store.paths.private) not in page
