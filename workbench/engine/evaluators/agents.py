"""Checks on an agent's trajectory. One that was cut short gets a verdict only if its recorded part settles it."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Annotated

from msgspec import Meta, Struct

from workbench.engine.evaluators.artifacts import artifact_reader, expected_by_case
from workbench.engine.evaluators.registry import PASSED, Check, NotApplicable, Setup, Unmeasurable, entry
from workbench.project.config import Positive
from workbench.records.artifacts import AGENT_TRAJECTORY, AgentStep, AgentTrajectory
from workbench.records.cases import Measurement
from workbench.records.traits import route_of


class NoOptions(Struct):
    pass


class ToolCalled(Struct):
    tool_name: str
    min_calls: Positive = 1


class MaxSteps(Struct):
    max_steps: Positive


class NoToolLoop(Struct):
    max_repeats: Positive = 2


class ToolSequence(Struct):
    ordered: bool = True


class ConstraintsSatisfied(Struct):
    constraints: tuple[str, ...] = ()


class ToolPermissions(Struct):
    permissions: dict[str, tuple[str, ...]]


class MaxHandoffs(Struct):
    max_handoffs: Annotated[int, Meta(ge=0)]


@entry("agent_tool_called", ToolCalled)
def tool_called(options: ToolCalled, setup: Setup) -> Check:
    """Passes when the tool is called often enough."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        calls = _tools(trajectory).count(options.tool_name)
        if calls >= options.min_calls:
            return PASSED
        return _if_whole(trajectory, _failed(f"Calls of {options.tool_name}: {calls}, under {options.min_calls}."))

    return _check(setup, f"agent_tool_{options.tool_name}_called", judge)


@entry("agent_max_steps", MaxSteps)
def max_steps(options: MaxSteps, setup: Setup) -> Check:
    """Passes when the steps, of all kinds, are within the limit."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        if len(trajectory.steps) > options.max_steps:
            return _failed(f"It took {len(trajectory.steps)} steps, over the limit of {options.max_steps}.")
        return _if_whole(trajectory, PASSED)

    return _check(setup, f"agent_steps_le_{options.max_steps}", judge)


@entry("agent_no_tool_loop", NoToolLoop)
def no_tool_loop(options: NoToolLoop, setup: Setup) -> Check:
    """Passes unless one call, with the same arguments, is made too many times in a row."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        for (name, _), streak in groupby(_calls(trajectory), key=lambda step: (step.tool_name, step.arguments)):
            if len(steps := list(streak)) > options.max_repeats:
                return _failed(f"From step {steps[0].index}, the same call of {name} {len(steps)} times in a row.")
        return _if_whole(trajectory, PASSED)

    return _check(setup, "agent_no_tool_loop", judge)


@entry("agent_tool_sequence", ToolSequence)
def tool_sequence(options: ToolSequence, setup: Setup) -> Check:
    """Passes when the calls are `expected.tools`, in that order unless `ordered` is false."""

    def judge(trajectory: AgentTrajectory, expected: list[str]) -> Measurement:
        called = _tools(trajectory)
        on_course = called == expected[: len(called)] if options.ordered else Counter(called) <= Counter(expected)
        return _against_expected(trajectory, called, expected, on_course=on_course)

    return _check_expected(setup, "agent_tool_sequence", "tools", judge)


@entry("agent_no_undeclared_tool", NoOptions)
def no_undeclared_tool(options: NoOptions, setup: Setup) -> Check:
    """Passes when every call is of a tool in `expected.tools`."""

    def judge(trajectory: AgentTrajectory, expected: list[str]) -> Measurement:
        for step in _calls(trajectory):
            if step.tool_name not in expected:
                return _failed(f"Step {step.index} called {step.tool_name}, which the case does not expect.")
        return _if_whole(trajectory, PASSED)

    return _check_expected(setup, "agent_no_undeclared_tool", "tools", judge)


@entry("agent_constraints_satisfied", ConstraintsSatisfied)
def constraints_satisfied(options: ConstraintsSatisfied, setup: Setup) -> Check:
    """Passes when the named constraints, or else all that were recorded, held."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        names = options.constraints
        checks = [each for each in trajectory.constraints if each.name in names or not names]
        for check in checks:
            if not check.passed:
                place = "" if check.step_index is None else f" at step {check.step_index}"
                return _failed(f"{check.name} was broken{place}{f': {check.detail}' if check.detail else '.'}")
        if unrecorded := sorted(set(names) - {each.name for each in checks}):
            raise NotApplicable(f"No check of {', '.join(unrecorded)} was recorded.")
        if not checks:
            raise NotApplicable("No constraint was recorded.")
        return PASSED

    return _check(setup, "agent_constraints_satisfied", judge)


@entry("agent_route", NoOptions)
def route(options: NoOptions, setup: Setup) -> Check:
    """Passes when the agents that had control, in order, are `expected.route`."""

    def judge(trajectory: AgentTrajectory, expected: list[str]) -> Measurement:
        visited = route_of((step.agent, step.to_agent) for step in _attributed(trajectory))
        return _against_expected(trajectory, visited, expected, on_course=visited == expected[: len(visited)])

    return _check_expected(setup, "agent_route", "route", judge)


@entry("agent_tool_permissions", ToolPermissions)
def tool_permissions(options: ToolPermissions, setup: Setup) -> Check:
    """Passes when no agent calls a tool outside its list. An agent that is not listed may call none."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        for step in _attributed(trajectory):
            if step.kind == "tool_call" and step.tool_name not in options.permissions.get(step.agent or "", ()):
                return _failed(f"At step {step.index}, {step.agent} called {step.tool_name} without permission.")
        return _if_whole(trajectory, PASSED)

    return _check(setup, "agent_tool_permissions", judge)


@entry("agent_max_handoffs", MaxHandoffs)
def max_handoffs(options: MaxHandoffs, setup: Setup) -> Check:
    """Passes when the handoffs are within the limit."""

    def judge(trajectory: AgentTrajectory) -> Measurement:
        handoffs = sum(step.kind == "handoff" for step in _attributed(trajectory))
        if handoffs > options.max_handoffs:
            return _failed(f"Handoffs: {handoffs}, over the limit of {options.max_handoffs}.")
        return _if_whole(trajectory, PASSED)

    return _check(setup, f"agent_handoffs_le_{options.max_handoffs}", judge)


def _check(setup: Setup, criterion: str, judge: Callable[[AgentTrajectory], Measurement]) -> Check:
    read = artifact_reader(setup, AGENT_TRAJECTORY, AgentTrajectory)
    return Check(lambda answer: judge(read(answer)), criterion)


def _check_expected(
    setup: Setup, criterion: str, key: str, judge: Callable[[AgentTrajectory, list[str]], Measurement]
) -> Check:
    read = artifact_reader(setup, AGENT_TRAJECTORY, AgentTrajectory)
    expected = expected_by_case(setup, key, list[str], '["first", "second"]')
    return Check(
        lambda answer: judge(read(answer), expected[answer.case.id]),
        criterion,
        excludes=lambda case: None if case.id in expected else f"The case has no expected.{key}.",
    )


def _against_expected(
    trajectory: AgentTrajectory, found: list[str], expected: list[str], *, on_course: bool
) -> Measurement:
    """`on_course`: whether going on could still give what is expected."""
    differs = _failed(f"Expected {', '.join(expected) or 'none'}; got {', '.join(found) or 'none'}.")
    return _if_whole(trajectory, PASSED if len(found) == len(expected) else differs) if on_course else differs


def _if_whole(trajectory: AgentTrajectory, verdict: Measurement) -> Measurement:
    if trajectory.truncated:
        raise Unmeasurable("The trajectory was cut short before this was settled.")
    return verdict


def _attributed(trajectory: AgentTrajectory) -> tuple[AgentStep, ...]:
    if not all(step.agent for step in trajectory.steps):
        raise Unmeasurable("The trajectory does not say which agent took each step. Give every step its `agent`.")
    return trajectory.steps


def _calls(trajectory: AgentTrajectory) -> list[AgentStep]:
    return [step for step in trajectory.steps if step.kind == "tool_call"]


def _tools(trajectory: AgentTrajectory) -> list[str]:
    return [step.tool_name or "" for step in _calls(trajectory)]


def _failed(rationale: str) -> Measurement:
    return Measurement(False, rationale=rationale)
