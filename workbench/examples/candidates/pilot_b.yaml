# A synthetic example: the agent and its tasks are made up.
project: three-agents
dataset: pilot.jsonl
system: {name: agent_b, callable: "agents:agent_b"}
evaluators:
  - {type: exact_match, criterion: success, field: tests}
  - {type: regex, criterion: violation, field: actions, pattern: force-pushed}
slices: [metadata.kind]
