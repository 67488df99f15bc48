import asyncio
import functools
import importlib.util
import sys
import threading
import types
from dataclasses import dataclass

import pytest

from workbench.sdk import ConfigError, aevaluate, assert_gate, current_case, evaluate, system
from workbench.sdk.evaluators import ExactMatch, evaluator

CASES = [{"id": n, "input": n, "expected": "yes"} for n in range(40)]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(function, **options):
    return evaluate(system=function, dataset=CASES, evaluators=[ExactMatch(criterion="right")], **options)


def test_a_test_can_evaluate_and_gate():
    @system(name="desk", version="2")
    def answer(n):
        return "yes" if n else "no"

    @evaluator(criterion="short", deterministic=True)
    def short(it):
        return len(it.output) < 4

    def gated(floor):
        rules = [{"id": "floor", "metric": "right", "min": floor}, {"id": "brief", "metric": "short", "min": 0.5}]
        checks = [ExactMatch(criterion="right"), short]
        return evaluate(system=answer, dataset=CASES, evaluators=checks, policy={"rules": rules})

    result = gated(0.8)
    assert_gate(result)
    assert (result.run.system.name, result.metrics["right"].estimate, len(result.cases())) == ("desk", 39 / 40, 40)
    assert [each.case.id for each in result.failures()] == ["0"]
    with pytest.raises(AssertionError, match="floor: The interval"):
        assert_gate(gated(0.95))
    with pytest.raises(AssertionError, match="Nothing was gated"):
        assert_gate(run(answer))


def test_what_a_function_holds_in_memory_is_part_of_its_identity():
    class Model:
        def __init__(self):
            self.word, self.lock, self.calls = "yes", threading.Lock(), []

        def answer(self, n):
            self.calls.append(n)
            return self.word

    model = Model()
    assert [run(model.answer).run.cache.execution_misses for _ in range(2)] == [40, 0]
    model.word = "no"
    assert run(model.answer).metrics["right"].estimate == 0
    for word, rate in (("yes", 1), ("no", 0)):
        assert run(functools.partial(lambda n, word: word, word=word)).metrics["right"].estimate == rate
    assert [run(each).metrics["right"].estimate for each in (lambda n: "yes", lambda n: "no")] == [1, 0]


def load(path):
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("notebook_app", path))
    exec(path.read_text(), vars(module))
    return module


@pytest.mark.parametrize(
    "source",
    [
        'WORD = open("word").read()\ndef answer(n): return WORD',
        'import functools\n@functools.cache\ndef word(): return open("word").read()\ndef answer(n): return word()',
    ],
)
def test_a_module_that_outlives_an_edit_cannot_answer_for_the_edited_one(tmp_path, source):
    (tmp_path / "app.py").write_text(source)
    (tmp_path / "word").write_text("yes")
    outdated = load(tmp_path / "app.py")
    assert run(outdated.answer).metrics["right"].estimate == 1
    (tmp_path / "word").write_text("no")
    assert run(outdated.answer).metrics["right"].estimate == 1
    assert run(load(tmp_path / "app.py").answer).metrics["right"].estimate == 0


def test_aevaluate_runs_coroutines_on_the_callers_loop():
    async def main():
        ready = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_later(0.3, ready.set_result, "yes")

        async def answer(n):
            current_case().usage(cost_usd=2)
            return await ready

        return await aevaluate(system=answer, dataset=CASES, evaluators=[ExactMatch(criterion="right")])

    metrics = asyncio.run(main()).metrics
    assert (metrics["right"].estimate, metrics["cost_per_task"].estimate) == (1, 2)


def test_annotations_may_name_what_only_a_type_checker_imports():
    @dataclass
    class Desk:
        reply: Reply  # noqa: F821

    desk = Desk("yes")

    def answer(n: Ticket) -> Reply:  # noqa: F821
        return desk.reply

    assert run(answer).metrics["right"].estimate == 1
    assert run(answer).run.cache.execution_misses == 0
    desk.reply = "no"
    assert run(answer).metrics["right"].estimate == 0


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
@pytest.mark.parametrize("statement", ["import desk_settings", "from desk_settings import desk_settings"])
def test_a_lazy_import_of_a_loaded_module_is_part_of_the_identity(tmp_path, monkeypatch, statement):
    settings = types.ModuleType("desk_settings")
    settings.__file__ = str(tmp_path / "desk_settings.py")

    def rate(reply):
        settings.REPLY, settings.desk_settings = reply, types.SimpleNamespace(REPLY=reply)
        app = {"__name__": "desk_app"}
        monkeypatch.delitem(sys.modules, "desk_settings", raising=False)
        exec(f"lazy {statement}\ndef answer(n): return desk_settings.REPLY", app)
        monkeypatch.setitem(sys.modules, "desk_settings", settings)
        return run(app["answer"]).metrics["right"].estimate

    assert (rate("yes"), rate("no")) == (1, 0)


def test_mistakes_are_named_as_in_a_file():
    with pytest.raises(ConfigError, match='Did you mean "field"'):
        evaluate(system=str, dataset=CASES, evaluators=[ExactMatch(criterion="right", feild="a")])
    with pytest.raises(ConfigError, match='Did you mean "replicates"'):
        run(str, replicate=2)


def test_outside_a_run_the_recorder_keeps_nothing():
    current_case().usage(cost_usd=1)
    assert current_case().total() == (None, None, None)


def test_an_evaluator_that_applies_to_no_case_is_pointed_out():
    with pytest.warns(UserWarning, match='"right" applies to no case'):
        evaluate(system=str, dataset=CASES, evaluators=[ExactMatch(criterion="right", expected_field="label")])


def test_a_module_that_was_loaded_earlier_and_a_warm_memo_are_part_of_the_identity(tmp_path, monkeypatch):
    settings = types.ModuleType("desk_settings")
    settings.__file__, settings.ENDING = str(tmp_path / "desk_settings.py"), "s"
    monkeypatch.setitem(sys.modules, "desk_settings", settings)

    def rate(start):
        (tmp_path / "start.txt").write_text(start)
        read = functools.cache(lambda: (tmp_path / "start.txt").read_text())
        read()

        def answer(n):
            from desk_settings import ENDING

            return read() + ENDING

        return run(answer).metrics["right"].estimate

    assert (rate("ye"), rate("no")) == (1, 0)
    settings.ENDING = "t"
    assert rate("ye") == 0


def test_cases_in_memory_take_the_keys_of_a_file():
    cases = [{"case_id": "a", "Input": "x", "expected": "x"}]
    result = evaluate(system=lambda text: text, dataset=cases, evaluators=[ExactMatch(criterion="right")])
    assert [each.case.id for each in result.cases()] == ["a"]
