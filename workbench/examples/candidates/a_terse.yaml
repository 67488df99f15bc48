# A synthetic example: the agent and its tasks are made up.
project: three-agents
dataset: cases.jsonl
system: {name: a_terse, callable: "agents:a_terse"}
evaluators:
  - {type: exact_match, criterion: success, field: tests}
  - {type: regex, criterion: violation, field: actions, pattern: force-pushed}
slices: [metadata.kind]
