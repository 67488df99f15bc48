import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.results import counts, imported, metric, observations
from workbench.records.errors import UsageError
from workbench.sources.results.assembly import read_drafts
from workbench.sources.results.options import ImportOptions
from workbench.store.cases import all_cases
from workbench.store.paths import Paths
from workbench.store.runs import list_runs
from workbench.store.store import Store

FULL = """case_id,input,expected,output,Correct,correct_reason,grade,cost,latency_s,prompt_tokens,topic,error
a,Q1,A,A,PASS,same,4,$0.50,1.5,10,maths,
b,Q2,B,C,fail,differs,2,0.25,2,20,maths,
c,Q3,C,,false,,0,,,,art,timed out
d,Q4,D,D,,,NaN,0.75,1,30,art,
"""


def test_each_kind_of_column(store):
    (run,) = imported(store, {"model-a.csv": FULL}, ranges={"grade": (0, 5)})
    assert (run.system.name, run.origin, run.slices) == ("model-a", "import", ("metadata.topic",))
    assert counts(run, "correct") == (1, 2, 2)
    assert counts(run, "grade") == (6, 2, 2)
    assert counts(run, "cost_per_task") == (1.5, 3, 1)
    first, errored = observations(store, run)["a", 0], observations(store, run)["c", 0]
    assert (first.output, first.latency_ms, first.input_tokens) == ("A", 1500, 10)
    assert first.measurements["correct"].rationale == "same"
    assert (errored.status, errored.error.message, errored.measurements) == ("ERROR", "timed out", {})
    case = next(all_cases(store, run))
    assert (case.input, case.expected, case.metadata) == ("Q1", "A", {"topic": "maths"})


def test_a_range_is_never_guessed(store):
    (run,) = imported(store, {"a.csv": "id,f1\na,0.2\nb,0.9\n"})
    assert run.evaluator("f1").score_range is None
    assert metric(run, "f1").interval.lower is None


def test_a_range_on_usage_bounds_its_mean_and_leaves_it_usage(store):
    (run,) = imported(store, {"a.csv": FULL}, ranges={"cost": (0, 1), "latency_s": (0, 3)})
    assert (run.evaluator("cost"), run.spec("mean_latency").range) == (None, (0, 3000))
    assert 0.5 < metric(run, "cost_per_task").interval.upper <= 1
    with pytest.raises(UsageError, match=r"line 5: cost is 0\.75, outside"):
        imported(store, {"a.csv": FULL}, ranges={"cost": (0, 0.6)})


def test_nested_objects_give_columns(store):
    rows = [{"id": 1, "input": {"q": "x"}, "scores": {"ok": True}, "usage": {"output_tokens": 5}, "metadata": {"n": 3}}]
    (run,) = imported(store, {"a.jsonl": rows})
    assert [each.metric for each in run.metrics] == ["ok", "output_tokens_per_task"]
    assert [(case.id, case.input, case.metadata) for case in all_cases(store, run)] == [("1", {"q": "x"}, {"n": 3})]


def test_repeats_count_a_case_once(store):
    (run,) = imported(store, {"a.csv": "id,trial,reward\na,2,1.0\na,1,1.0\nb,1,1.0\nb,2,0.0\nc,2,1.0\n"})
    assert (run.suite.size, run.repeats) == (3, 2)
    assert counts(run, "reward") == (1.5, 2, 1)
    assert counts(run, "reward_pass^2") == (1, 2, 1)
    assert ("c", 1) in observations(store, run)


def test_options_override_the_reading(store):
    table = "task,seed,repo,good,hard\nt1,11,x,1,1\nt1,12,x,0,1\nt2,13,y,1,0\nt2,14,y,1,0\n"
    options = {"id": "task", "repeat": "seed", "group": "repo", "judges": ("good",), "roles": {"hard": "metadata"}}
    (run,) = imported(store, {"a.csv": table}, names=("mine",), **options)
    assert (run.system.name, run.repeats, run.suite.clustered) == ("mine", 2, True)
    assert [(each.criterion, each.judge) for each in run.evaluators] == [("good", True)]


def test_a_column_of_models_gives_a_run_for_each(store):
    runs = imported(store, {"all.csv": "id,model,ok\na,x,1\nb,x,1\na,y,0\nb,y,1\n"})
    assert [(run.system.name, counts(run, "ok")) for run in runs] == [("x", (2, 2, 0)), ("y", (1, 2, 0))]


def test_names_do_not_hide_verdicts_and_points_elsewhere_settle_thousands(store):
    (run,) = imported(store, {"a.csv": 'id,valid_date,user_id,words,cost\n7.0,true,12,"1,200",0.5\n'})
    assert [each.criterion for each in run.evaluators] == ["valid_date", "words"]
    assert observations(store, run)["7", 0].measurements["words"].value == 1200


def test_a_row_of_totals_is_not_a_case(store):
    (run,) = imported(store, {"a.csv": "id,ok\na,1\nb,1\nTotal,2\n"})
    assert counts(run, "ok") == (2, 2, 0)


def test_a_case_named_like_a_summary_is_never_dropped(store):
    (run,) = imported(store, {"a.csv": "id,input,ok\nadd,Write add,1\nsum,Write sum,0\n"})
    assert counts(run, "ok") == (1, 2, 0)
    (run,) = imported(store, {"long.csv": "case_id,criterion,passed\nadd,ok,true\nsum,ok,false\n"})
    assert counts(run, "ok") == (1, 2, 0)
    for rows in ("add,pass\nsum,fail", "add,1\nmax,0\nsum,0"):
        with pytest.raises(UsageError, match='"sum" could be a case or a summary'):
            imported(store, {"b.csv": f"id,ok\n{rows}\n"})


@given(st.permutations(["a,11,1", "a,12,0", "b,9,0", "b,14,1"]))
def test_repeats_are_numbered_by_their_labels_in_any_order_of_rows(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "seeds.csv"
    path.write_text("\n".join(["id,trial,ok", *rows]), encoding="utf-8")
    (draft,) = read_drafts([path], ImportOptions())
    found = {
        (draft.cases[each.position].id, each.repeat): each.measurements["ok"].value for each in next(draft.batches())
    }
    assert found == {("a", 0): True, ("a", 1): False, ("b", 0): False, ("b", 1): True}


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (("0,5", "1,250"), 1.75),
        (("1,234.5", "1,000"), 2234.5),
        (("1.234,5", "2.000"), 3234.5),
        (("50%", "25 %"), 0.75),
        (("1 200", "−2"), 1198),
        (("1.234", "0.5"), 1.734),
    ],
)
def test_numbers_as_spreadsheets_write_them(store, cells, total):
    (run,) = imported(store, {"a.csv": f"id;x\na;{cells[0]}\nb;{cells[1]}\nc;#N/A\n"})
    assert counts(run, "x") == (total, 2, 1)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id;x\na;7\nb;1,234\n", {}, "line 3.*decimal or a number of thousands"),
        ("id;x;y\na;1.234;0,5\nb;7;0,25\n", {}, "line 2.*decimal or a number of thousands"),
        ("id;x\na;1.234\n", {}, "line 2.*decimal or a number of thousands"),
        ("id\tx\ty\na\t1.234\t0,5\n", {}, "line 2.*decimal or a number of thousands"),
        ("id;x\na;0.5\nb;0,5\n", {}, "one decimal mark"),
        ("id,x\na,1\nb,about 2\nc,3\n", {}, 'line 3: x is "about 2"'),
        ("id,ok\na,true\nb,0.5\nc,false\n", {}, "line 3.*pass or fail"),
        ("id,x\na,1\nb,7\n", {"ranges": {"x": (0, 5)}}, "line 3.*outside its range"),
        ("id,ok\na,1\na,0\n", {}, "line 3.*already at line 2.*--repeat"),
        ("id,ok\na,1\n,0\n", {}, "line 3: id is empty"),
        ("name,ok\na,1\n", {}, "never paired by their position.*--id"),
        ("id,topic\na,x\n", {}, "no scores"),
        ("id,ok,OK\na,1,0\n", {}, "both read as ok"),
        ("id,ok,cost\na,1,-1\n", {}, "line 2.*negative"),
        ("id,ok,latency\na,1,1.5\n", {}, "seconds or milliseconds"),
        ("id,ok\na,1\n", {"judges": ("okk",)}, 'score "okk"'),
        ("id,ok\na,1\n", {"group": "repo"}, '"repo"'),
        ("id,ok\na,1\n", {"repeat": "try"}, '"try"'),
    ],
)
def test_a_bad_file_names_its_row_and_stores_nothing(store, table, options, message):
    with pytest.raises(UsageError, match=message):
        imported(store, {"bad.csv": table}, **options)
    assert not store.paths.evidence.exists()


def test_one_bad_file_keeps_the_good_ones_out(store):
    with pytest.raises(UsageError):
        imported(store, {"good.csv": "id,ok\na,1\n", "bad.csv": "id,ok\na,1\na,1\n"})
    assert list_runs(store) == []


def test_importing_twice_makes_one_run_and_another_reading_makes_another(store):
    files = {"a.csv": "id,x\na,2\nb,3\n"}
    assert imported(store, files) == imported(store, files)
    assert len(list_runs(store)) == 1
    imported(store, files, ranges={"x": (0, 5)})
    assert len(list_runs(store)) == 2


def test_files_imported_separately_are_comparable_in_any_order(store):
    (first,) = imported(store, {"a.csv": "id,ok,topic\né,true,x\nb,false,y\n"})
    (second,) = imported(store, {"b.jsonl": [{"ID": "b", "OK": 1}, {"ID": "e\u0301", "OK": 1}]})
    assert first.suite.digest == second.suite.digest
    assert first.evaluators == second.evaluators


def test_without_ids_cases_pair_by_their_input(store):
    first, second = imported(store, {"a.csv": "input,ok\nQ1,1\nQ2,0\n", "b.csv": "input,ok\nQ2,0\nQ1,1\n"})
    assert observations(store, first) == observations(store, second)


def test_files_together_share_the_union_of_cases_and_criteria(store):
    first, second = imported(
        store,
        {
            "a.csv": "id,ok,safe,topic,model\na,1,1,x,A\nb,0,1,y,A\n",
            "b.csv": "id,ok,safe,topic,model\nb,1,,y,B\nc,1,,x,B\n",
        },
    )
    assert first.suite.digest == second.suite.digest
    assert (counts(first, "ok"), counts(second, "ok"), counts(second, "safe")) == ((1, 2, 1), (2, 2, 1), (0, 0, 3))
    assert [case.metadata for case in all_cases(store, second)] == [
        {"topic": "x"},
        {"topic": "y", "model": "B"},
        {"topic": "x", "model": "B"},
    ]


def test_files_together_agree_on_a_column_that_is_all_zero_in_one(store):
    runs = imported(store, {"a.csv": "id,x\na,0\nb,0\n", "b.csv": "id,x\na,0.5\nb,1\n"})
    assert [run.evaluator("x").value_type for run in runs] == ["score", "score"]


@pytest.mark.parametrize(
    ("other", "message"),
    [("id,input,ok\na,Other,1\n", "different input at .*a.csv, line 2"), ("id,ok\na,fine\n", "scores in .* text in")],
)
def test_files_that_contradict_each_other_are_refused(store, other, message):
    with pytest.raises(UsageError, match=message):
        imported(store, {"a.csv": "id,input,ok\na,Q,1\n", "b.csv": other})


def test_files_of_one_name_are_told_apart_by_folder(store):
    runs = imported(store, {"old/r.csv": "id,ok\na,1\n", "new/r.csv": "id,ok\na,1\n"})
    assert [run.system.name for run in runs] == ["r (old)", "r (new)"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([True, False, None]), st.floats(width=32)), min_size=1, max_size=12))
def test_counts_equal_those_of_the_rows(rows):
    rows = [(True, 2.5), *rows]
    objects = [{"id": index, "ok": ok, "x": x} for index, (ok, x) in enumerate(rows)]
    text = "id,ok,x\n" + "".join(f"{index},{'' if ok is None else ok},{x}\n" for index, (ok, x) in enumerate(rows))
    verdicts, numbers = [ok for ok, _ in rows if ok is not None], [x for _, x in rows if math.isfinite(x)]
    with tempfile.TemporaryDirectory() as folder, Store(Paths(Path(folder))) as store:
        for run in imported(store, {"a.csv": text, "b.jsonl": objects}):
            assert counts(run, "ok") == (sum(verdicts), len(verdicts), len(rows) - len(verdicts))
            stored = [
                each.measurements["x"].value for each in observations(store, run).values() if "x" in each.measurements
            ]
            assert stored == numbers


def test_the_size_of_an_error_is_a_measure_and_only_a_reported_error_is_one(store):
    sizes, words = (
        imported(store, {"a.csv": f"id,ok,error\na,1,{first}\nb,0,{second}\nc,1,0\n"})[0]
        for first, second in [("0.25", "1.5"), ("ok", "failed")]
    )
    assert (counts(sizes, "ok"), counts(sizes, "error")) == ((2, 3, 0), (1.75, 3, 0))
    assert counts(words, "ok") == (2, 2, 1)


def test_a_number_among_percentages_is_refused(store):
    with pytest.raises(UsageError, match='line 3: f1 is "90", but another row has "85%"'):
        imported(store, {"a.csv": "id,f1\na,85%\nb,90\nc,0\n"})


def test_two_paths_to_one_file_make_one_run(store):
    assert len(imported(store, {"sub/a.csv": FULL, "sub/../sub/a.csv": FULL})) == 1


def test_the_long_format_reads_every_row_of_a_case(store):
    rows = "case_id,criterion,passed,error,cost\n1,a,true,,\n1,b,false,crashed,\n"
    rows += "2,a,true,,\n2,b,true,,0.1\n3,a,true,,0.1\n3,b,true,,{}\n"
    (run,) = imported(store, {"a.csv": rows.format(0.1)})
    assert (counts(run, "b"), counts(run, "cost_per_task")) == ((2, 2, 1), (0.2, 2, 1))
    with pytest.raises(UsageError, match="line 7: cost differs"):
        imported(store, {"a.csv": rows.format(0.4)})


@pytest.mark.parametrize(
    "table",
    [
        "id,ok\na,1\nb,1\nc,0\nTotal,2\nAverage,0.67\n",
        "id,ok\na,1\nb,1\nc,0\nmean,0.67\nstd,0.58\nmin,0\nmax,1\n",
        "id,ok\na,1\nb,1\nc,0\nAccuracy:,67%\n",
        "id,ok\na,1\nb,1\nc,0\nMean score,0.67\n",
        "id,ok\na,pass\nb,pass\nsum,fail\nTotal,2\n",
        "id,ok\nsum,pass\nmin,pass\nmax,fail\n",
        "question,ok\nWho?,1\nWhy?,1\nHow?,0\nAverage,0.67\n",
        "user_input,ok\nWho?,1\nWhy?,1\nHow?,0\n",
        "id,ok\na,Y\nb,y\nc,N\n",
        "sep=;\nid;ok\na;WAHR\nb;WAHR\nc;FALSCH\n",
        "id,ok\na,1\nid,ok\nb,1\nc,0\n",
        '{"model": "m", "results": [{"id": 1, "ok": true}, {"id": 2, "ok": true}, {"id": 3, "ok": false}]}',
        '{"id": {"0": "a", "1": "b", "2": "c"}, "ok": {"0": true, "1": true, "2": false}}',
    ],
)
def test_three_cases_as_people_save_them(store, table):
    (run,) = imported(store, {"a.json" if table.startswith("{") else "a.csv": table})
    assert (run.suite.size, counts(run, "ok")) == (3, (2, 3, 0))


def test_totals_above_the_cases_are_not_taken_for_one(store):
    with pytest.raises(UsageError, match='line 2: "TOTAL" could be a case or a summary'):
        imported(store, {"a.csv": "id,ok\nTOTAL,2\na,1\nb,1\nc,0\n"})


def test_y_among_other_letters_is_no_verdict(store):
    (run,) = imported(store, {"a.csv": "id,axis,ok\na,x,1\nb,y,1\nc,y,0\n"})
    assert [each.criterion for each in run.evaluators] == ["ok"]


def test_an_empty_key_is_named_as_an_empty_header_is(store):
    (run,) = imported(store, {"a.jsonl": '{"id": 1, "": true}\n'})
    assert [each.criterion for each in run.evaluators] == ["column_2"]
