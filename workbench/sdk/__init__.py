"""The Python interface. In a process that `oloproof run` starts, it also answers to `import oloproof`."""

from workbench.engine.evaluators.registry import NotApplicable
from workbench.engine.recorder import current_case
from workbench.engine.retries import TransientError
from workbench.records.artifacts import (
    CONVERSATION,
    AgentCheckpoint,
    AgentConstraintCheck,
    AgentStep,
    AgentTrajectory,
    Context,
    ContextItem,
    DroppedItem,
    Passage,
    Retrieval,
)
from workbench.records.errors import UsageError as ConfigError
from workbench.sdk import evaluators
from workbench.sdk.declaring import rag_system, system
from workbench.sdk.evaluation import CaseResult, Evaluation, aevaluate, assert_gate, evaluate

__all__ = [
    "CONVERSATION",
    "AgentCheckpoint",
    "AgentConstraintCheck",
    "AgentStep",
    "AgentTrajectory",
    "CaseResult",
    "ConfigError",
    "Context",
    "ContextItem",
    "DroppedItem",
    "Evaluation",
    "NotApplicable",
    "Passage",
    "Retrieval",
    "TransientError",
    "aevaluate",
    "assert_gate",
    "current_case",
    "evaluate",
    "evaluators",
    "rag_system",
    "system",
]
