"""Reading the part of an answer that an evaluator's `field` and `expected_field` name."""

from msgspec import Struct

from workbench.engine.dotted import ABSENT, value_at
from workbench.engine.evaluators.registry import Answer, Unmeasurable
from workbench.records.cases import Case
from workbench.records.jsontext import Json


class OutputField(Struct, kw_only=True):
    field: str | None = None

    def output_of(self, answer: Answer) -> Json:
        value = value_at(answer.output, self.field)
        if value is ABSENT:
            raise Unmeasurable(f'The output has no "{self.field}".')
        return value


class BothFields(OutputField, kw_only=True):
    expected_field: str | None = None

    def expected_of(self, case: Case) -> Json:
        return ABSENT if case.expected is None else value_at(case.expected, self._expected_path(case))

    def lacks_expected(self, case: Case) -> str | None:
        if case.expected is None:
            return "The case has no expected value."
        return f"The case has no expected.{self._expected_path(case)}." if self.expected_of(case) is ABSENT else None

    def _expected_path(self, case: Case) -> str | None:
        return self.expected_field or (self.field if isinstance(case.expected, dict) else None)
