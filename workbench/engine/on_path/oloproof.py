"""On `sys.path` only during a run, for the workers that the user's code starts: they import that code afresh."""

from workbench.engine.loading import answer_to_oloproof

answer_to_oloproof()
