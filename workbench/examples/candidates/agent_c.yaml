# A synthetic example: the agent and its tasks are made up.
project: three-agents
dataset: cases.jsonl
system: {name: agent_c, callable: "agents:agent_c"}
evaluators:
  - {type: exact_match, criterion: success, field: tests}
  - {type: regex, criterion: violation, field: actions, pattern: force-pushed}
slices: [metadata.kind]
