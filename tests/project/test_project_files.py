import pytest

from tests.support.projects import Project
from workbench.project.config import Sharing, read_sharing
from workbench.project.dataset import read_dataset
from workbench.project.policy import read_policy
from workbench.records.errors import UsageError
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy, Rule, State

PROJECT = """\
project: desk
dataset: cases.jsonl
system:
  name: desk
  callable: app:answer
evaluators:
  - type: exact_match
    criterion: right
"""
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROJECT + "replicate: 2", ':9: unknown key "replicate". Did you mean "replicates"'),
        (PROJECT + "dataset: other.jsonl", ':9: "dataset" is given twice'),
        (PROJECT + "replicates: 0", ':9: "replicates" is 0. Write a whole number, at least 1'),
        (PROJECT + "    feild: a", ':9: unknown key "feild". Did you mean "field"'),
        (PROJECT + "  - {type: contains, criterion: right}", ":9: another evaluator"),
        (PROJECT + "  - {type: regex, criterion: b, pattern: (}", ":9: the pattern is not"),
        (PROJECT + r'  - {type: regex, criterion: b, pattern: "\bx"}', ":9: .* single quotes"),
        (PROJECT + "  - {type: json_schema, criterion: b, schema: {type: text}}", ":9: the schema is not valid"),
        (PROJECT + "  - {type: predictive_recall}", ":9: .* published engine"),
        (PROJECT + "metamorphic: [{id: a}]", ':9: "metamorphic" is a feature of the published engine'),
        (PROJECT + "metrics: [{id: a, type: mean, source: cost}]", ':9: .* Did you mean "cost_usd"'),
        (PROJECT + "metrics: [{id: right, type: mean, source: cost_usd}]", ":9: .* already the name"),
        (PROJECT + "metrics: [{id: a, type: every_replicate, criterion: rite}]", ':9: .* Did you mean "right"'),
        (PROJECT + "slices: [country]", ':9: there is no slice "country"'),
        (PROJECT.replace("exact_match", "exact"), ':7: .* Did you mean "exact_match"'),
        (PROJECT.replace("cases.jsonl", "gone.jsonl"), ":2: there is no file"),
        (PROJECT.replace("app:answer", "app.answer"), ":5: .* module:name"),
        (PROJECT.replace("app:answer", "gone:answer"), ':5: there is no module "gone"'),
        (PROJECT.replace("app:answer", "app:reply"), ':5: app has no "reply". Choose from: answer'),
        (PROJECT + "rules: [{id: a}]", ":9: .* Move them to release.yaml"),
        (PROJECT.replace("name: ", "name:\xa0"), ":5: .* no-break space"),
        (PROJECT + "concurrency: 4", ":9: .* Write {system: 4}"),
        (PROJECT + "budget: {usd:0.5}", ":9: .* space after the colon"),
        (PROJECT + "budget: {usd: 0,5}", ":9: .* with a point"),
        (PROJECT + "budget: {usd: '1,5'}", ":9: .* Write a number"),
        (PROJECT.replace("callable: app:answer", "http: {url: 'http://127.0.0.1'}"), ":5: .* needs a version"),
        (PROJECT.replace("  name", "\tname"), ":4: this is not valid YAML"),
        (PROJECT + "x: !!python/object/apply:os.getcwd []", ":9: the tag"),
        ("", ":1: it holds no"),
        pytest.param(BOMB, ".*aliases expand", id="aliases"),
        pytest.param("a: " + "[" * 80 + "]" * 80, ".*nested more than", id="nesting"),
        pytest.param("#" * 600_000, " is over 500 KB", id="size"),
    ],
)
def test_a_mistake_in_the_project_file_names_its_line(tmp_path, text, message):
    project = Project(tmp_path)
    project.write("oloproof.yaml", text)
    with pytest.raises(UsageError, match=f"^oloproof.yaml{message}"):
        project.run()


def test_values_are_read_as_they_were_meant(tmp_path):
    project = Project(tmp_path)
    text = PROJECT.replace("  name: desk", "  name: no\n  version: 1.10") + "    strip: no\n"
    text += "replicates: '2'\n"
    text += "export_key: {fingerprint: a}\nworkspace: https://team.example\negress: [raw_inputs]\n"
    (tmp_path / "oloproof.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    run = project.run()
    assert (run.system.name, run.system.version, run.evaluators[0].config["strip"]) == ("no", "1.10", False)
    assert run.repeats == 2
    assert read_sharing(tmp_path / "oloproof.yaml") == Sharing("https://team.example", ("raw_inputs",))


def test_a_policy_reads_into_its_record(tmp_path):
    (tmp_path / "release.yaml").write_text(
        "block_on: [fail]\njudge_floor: none\nrequire_approval: false\nrules:\n"
        "  - &base {id: a, metric: m, max: 1e-2}\n  - {<<: *base, id: b}\n  - {id: c, metric: m, max_failures: 0}\n"
    )
    ceilings = [Rule(name, "m", direction="max", threshold=0.01) for name in "ab"]
    rules = (*ceilings, Rule("c", "m", "observed_count", max_failures=0))
    assert read_policy(tmp_path / "release.yaml") == Policy(rules, block_on=(State.FAIL,), judge_floor=False)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{id: b, metric: right, min: 95}", "between 0 and 1. Did you mean 0.95"),
        ("{id: b, metric: right, kind: non_inferiority, margin: 3}", "Did you mean 0.03"),
        ("{id: b, metric: rihgt, min: 0.5}", 'no such metric. Did you mean "right"'),
        ("{id: a, metric: right, min: 0.5}", "already at release.yaml:2"),
        ("{id: b, metric: right}", "Give it min or max"),
        ("{id: b, metric: right, min: .nan}", "not a finite number"),
        ("{id: b, metric: right, min: 0.1, max: 0.9}", "Write two rules"),
        ("{id: b, metric: right, margin: 0.1}", "kind: non_inferiority or equivalence"),
        ("{id: b, metric: cost, max_failures: 1}", "not pass or fail"),
        ("{id: b, metric: right, min: 0.5, scope: slice/a=b}", "only comparison rules"),
        ("{id: b, metric: right, kind: superiority, scope: slice/a=b}", "families"),
        ("{id: b, metric: right, kind: superiority, judge_bias_bar: 0.1}", "published engine"),
    ],
)
def test_a_mistake_in_a_rule_names_its_line(tmp_path, rule, message):
    (tmp_path / "release.yaml").write_text(f"rules:\n  - {{id: a, metric: right, min: 0.5}}\n  - {rule}\n")
    with pytest.raises(UsageError, match=f"^release.yaml:3: .*{message}"):
        read_policy(
            tmp_path / "release.yaml", [MetricSpec("right", "rate"), MetricSpec("cost", "mean", source="cost_usd")]
        )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "1", "input": 2}', 'the id "1" is already at cases.jsonl:1'),
        ('{"id": 2}', 'no "input"'),
        ('{"id": true, "input": 2}', "Write text or a whole number"),
        ('{"id": 2, "input": 2, "metadata": 3}', "not an object"),
    ],
)
def test_a_mistake_in_a_dataset_names_its_line(tmp_path, line, message):
    (tmp_path / "cases.jsonl").write_text(f'{{"id": 1, "input": 1}}\n\n{line}\n')
    with pytest.raises(UsageError, match=f"^cases.jsonl:3: .*{message}"):
        read_dataset(tmp_path / "cases.jsonl")


def test_a_table_gives_the_cases_that_jsonl_does(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"id": 1, "input": {"text": "a; b"}, "expected": {"tags": [1]}, "metadata": {"Topic": "x"}, "group_id": "g"}\n'
        '{"ID": 2, "input": {"text": "é"}, "group_id": "h"}\n',
        encoding="utf-8",
    )
    table = 'Case ID;Input.text;Expected;Topic;group_id\r\n1;"a; b";"{""tags"": [1]}";x ;g\r\n;;;;\r\n2;é;;;h\r\n'
    (tmp_path / "a.csv").write_bytes(table.encode("utf-8-sig"))
    from_table, from_lines = read_dataset(tmp_path / "a.csv"), read_dataset(tmp_path / "a.jsonl")
    assert (from_table.cases, from_table.suite) == (from_lines.cases, from_lines.suite)
    assert from_table.suite.clustered


def test_cases_without_ids_keep_theirs_when_the_file_is_reordered(tmp_path):
    def ids(*inputs):
        (tmp_path / "a.jsonl").write_text("".join(f'{{"input": {each}}}\n' for each in inputs))
        dataset = read_dataset(tmp_path / "a.jsonl")
        assert "no id (3)" in dataset.notes[0]
        return {case.id for case in dataset.cases}

    assert len(ids(1, 2, 2)) == 3
    assert ids(1, 2, 2) == ids(2, 2, 1)


def test_a_misspelt_key_of_one_case_is_named_with_its_line(tmp_path):
    (tmp_path / "cases.jsonl").write_text('{"id": 1, "input": 1, "expected": 1}\n{"id": 2, "input": 2, "expeted": 2}')
    (note,) = read_dataset(tmp_path / "cases.jsonl").notes
    assert note.startswith("cases.jsonl:2: ") and note.endswith('Did you mean "expected"?')
