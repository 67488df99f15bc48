import pytest

from tests.support.projects import Project

MISSING, EXCLUDED = "ERROR", "NOT_APPLICABLE"
SCHEMA = {"type": "object", "required": ["a"], "properties": {"a": {"type": "string", "format": "email"}}}


def verdicts(folder, evaluator, pairs, checks=""):
    project = Project(folder, "def answer(box): return box[0]", evaluators=[{"criterion": "it", **evaluator}])
    project.write("checks.py", checks)
    project.cases({"id": n, "input": [output], "expected": expected} for n, (output, expected) in enumerate(pairs))
    found = [each.measurements["it"] for each in project.observations()]
    return [each.value if each.status == "OK" else each.status for each in found]


@pytest.mark.parametrize(
    ("evaluator", "rows"),
    [
        (
            {"type": "exact_match"},
            [(" a\n", "a", True), ("A", "a", False), (1, 1.0, True), (1, "1", False), ([" a"], ["a"], False)],
        ),
        ({"type": "exact_match", "strip": False, "casefold": True}, [("STRASSE", "straße", True), (" a", "a", False)]),
        (
            {"type": "exact_match", "field": "a.1"},
            [({"a": [0, 5]}, 5, True), ({"a": [0]}, 5, MISSING), ({}, None, EXCLUDED), ({}, {"b": 1}, EXCLUDED)],
        ),
        ({"type": "exact_match", "field": "a", "expected_field": "b"}, [({"a": None}, {"b": None}, True)]),
        ({"type": "contains"}, [("abc", "b", True), ("abc", "B", False), (120, 12, True), ("a", ["a"], False)]),
        ({"type": "contains", "field": "a"}, [({"a": "x"}, {"a": None}, EXCLUDED), ({"a": "x"}, "", EXCLUDED)]),
        ({"type": "contains"}, [({"a": ["one\ntwo"]}, "one\ntwo", True), ({"a": [1, None]}, "{'a': [1, None]}", True)]),
        ({"type": "regex", "pattern": r"\b\d{4}\b", "pass_if": "no_match"}, [({"a": "Card:\n4111"}, None, False)]),
        ({"type": "regex", "pattern": r"\d"}, [("a1", None, True), ("a", None, False), (None, None, False)]),
        ({"type": "regex", "pattern": r"\d", "pass_if": "no_match"}, [("a1", None, False), ("a", None, True)]),
        (
            {"type": "json_schema", "schema": SCHEMA},
            [({"a": "x"}, None, True), ({"a": 1}, None, False), ('{"a": "x"}', None, False)],
        ),
    ],
)
def test_built_in_checks(tmp_path, evaluator, rows):
    assert verdicts(tmp_path, evaluator, [row[:2] for row in rows]) == [row[2] for row in rows]


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_a_python_function_must_return_what_it_declared(tmp_path, keyword):
    checks = f"""
        from oloproof import NotApplicable
        {keyword} check(it):
            if it.output == "skip":
                raise NotApplicable("not for this one")
            return (it.output, "because") if it.expected else it.output
    """
    evaluator = {"type": "python", "callable": "checks:check"}
    pairs = [(True, None), (False, "why"), (0.5, None), (7, None), (None, None), ("skip", None)]
    assert verdicts(tmp_path, evaluator, pairs, checks) == [True, False, MISSING, MISSING, MISSING, EXCLUDED]
    scored = verdicts(tmp_path, evaluator | {"score_range": [0, 1]}, pairs, checks)
    assert scored == [1, 0, 0.5, MISSING, MISSING, EXCLUDED]


def test_a_python_function_is_a_judge_unless_it_says_otherwise(tmp_path):
    evaluators = [
        {"type": "python", "criterion": "unsaid", "callable": "checks:plain"},
        {"type": "python", "criterion": "said", "callable": "checks:plain", "deterministic": True},
        {"type": "python", "callable": "checks:marked"},
    ]
    project = Project(tmp_path, evaluators=evaluators)
    checks = """
        from oloproof.evaluators import evaluator
        def plain(it): return True
        @evaluator(criterion="decorated", deterministic=True)
        def marked(it): return True
    """
    project.write("checks.py", checks)
    found = {each.criterion: each.judge for each in project.run().evaluators}
    assert found == {"unsaid": True, "said": False, "decorated": False}


def test_a_crash_fails_a_criterion_that_asks_for_it_unless_the_case_is_excluded(tmp_path):
    evaluators = [{"type": "exact_match", "criterion": "it", "on_execution_error": "fail"}]
    project = Project(tmp_path, "def answer(n): raise ValueError", evaluators=evaluators)
    project.cases([{"id": 1, "input": 1, "expected": 1}, {"id": 2, "input": 2}])
    metric = project.run().metrics[0]
    assert (metric.estimate, metric.n_observed, metric.n_excluded) == (0, 1, 1)


def test_a_number_matches_its_cell_in_a_table(tmp_path):
    project = Project(tmp_path, "def answer(text): return eval(text)", dataset="cases.csv")
    project.write("cases.csv", "id,input,expected\na,2+2,4\nb,1<2,TRUE\nc,2+2+1,4\n")
    assert [each.measurements["right"].value for each in project.observations()] == [True, True, False]
