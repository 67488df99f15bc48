"""The Python interface. In a process that `oloproof run` starts, it also answers to `import oloproof`."""

from workbench.engine.evaluators.registry import NotApplicable
from workbench.engine.recorder import current_case
from workbench.engine.retries import TransientError
from workbench.records.errors import UsageError as ConfigError
from workbench.sdk import evaluators
from workbench.sdk.declaring import system
from workbench.sdk.evaluation import CaseResult, Evaluation, aevaluate, assert_gate, evaluate

__all__ = [
    "CaseResult",
    "ConfigError",
    "Evaluation",
    "NotApplicable",
    "TransientError",
    "aevaluate",
    "assert_gate",
    "current_case",
    "evaluate",
    "evaluators",
    "system",
]
