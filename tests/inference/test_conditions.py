import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.runs import build
from workbench.analysis.conditions import condition_of_scope, describe, matching, range_value, scope_of
from workbench.records.cases import Artifact, Case
from workbench.records.conditions import Condition
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.values import values_of


def trajectory(tool, steps):
    return (Artifact("agent_trajectory/v1", {"steps": [{"kind": "tool_call", "tool_name": tool}] * steps}),)


@pytest.fixture(scope="module")
def values():
    metadata = [
        {"size": 1, "a=b": "c=d", "tags": ["x", "y"]},
        {"size": 2.5, "a=b": "1..2", "tags": ["y"]},
        {"size": -4},
        {},
    ]
    cases = [Case(f"c{index}", index, metadata=each) for index, each in enumerate(metadata)]
    run, cases, observations = build({"ok": [(True, True)] * 4}, cases=cases, slices=("metadata.a=b",))
    calls = [("find", 4), ("find", 4), ("find", 4), ("pay", 6), ("pay", 9), ("pay", 9)]
    traced = [replace(each, artifacts=trajectory(*call)) for each, call in zip(observations, calls, strict=False)]
    return values_of(run, cases, traced + observations[6:])


@pytest.mark.parametrize(
    ("field", "value", "positions", "words"),
    [
        ("metadata.size", "2.5", [1], "size is 2.5"),
        ("metadata.size", "1..2.5", [0], "size is 1 to under 2.5"),
        ("metadata.size", "..1", [2], "size is under 1"),
        ("metadata.size", "-4..", [0, 1, 2], "size is -4 or more"),
        ("metadata.a=b", "c=d", [0], "a=b is c=d"),
        ("metadata.a=b", "never seen", [], "a=b is never seen"),
        ("metadata.tags", "y", [0, 1], "tags is y"),
        ("first_tool", "pay", [1, 2], "first_tool is pay"),
        ("agent_steps", "5", [1], "agent_steps is 5"),
        ("trajectory_length:4,8", "le_4", [0], "trajectory_length is at most 4"),
        ("trajectory_length:4,8", "le_8", [1], "trajectory_length is over 4, up to 8"),
        ("tool_calls:1,2", "gt_2", [0, 1, 2], "tool_calls is over 2"),
    ],
)
def test_a_condition_names_its_cases(values, field, value, positions, words):
    condition = Condition(field, value)
    assert np.flatnonzero(matching(values, condition)).tolist() == positions
    assert describe(condition) == words
    assert condition_of_scope(scope_of(condition), values.run) == condition


def test_dots_in_a_label_are_not_a_range(values):
    assert matching(values, Condition("metadata.a=b", "1..2")).tolist() == [False, True, False, False]


def test_a_range_is_written_as_it_is_read():
    assert [range_value(1.0, 2.5), range_value(None, 3), range_value(0, np.inf)] == ["1..2.5", "..3", "0.."]


@pytest.mark.parametrize("field", ["nope", "case_id", "trajectory_length:8,4", "cost_usd"])
def test_an_unknown_field_lists_the_known_ones(values, field):
    with pytest.raises(NotFoundError, match=r"metadata\.size"):
        matching(values, Condition(field, "1"))


@pytest.mark.parametrize("value", ["", "big", "nan", "1..x"])
def test_a_number_field_takes_numbers(values, value):
    with pytest.raises(UsageError, match="holds numbers"):
        matching(values, Condition("metadata.size", value))


def test_reading_cases_does_not_import_scipy():
    modules = ", ".join(f"workbench.analysis.{name}" for name in ("case_bounds", "conditions", "methods", "pairs"))
    code = f"import sys, {modules}, workbench.web.compare; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
