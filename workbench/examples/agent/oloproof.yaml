# A synthetic example: the agent, its orders and its tickets are made up.
project: support-agent
dataset: cases.jsonl
system:
  name: support-agent
  callable: app:handle
  records: [agent_trajectory/v1]
evaluators:
  - {type: exact_match, criterion: resolved, field: outcome}
  - {type: agent_no_undeclared_tool, criterion: right_tools}
  - {type: agent_no_tool_loop, criterion: no_loop, max_repeats: 2}
  - {type: agent_max_steps, max_steps: 10}
  - {type: agent_constraints_satisfied, criterion: within_refund_limit, constraints: [refund_limit]}
metrics:
  - {id: steps_p90, type: quantile, source: agent_steps, quantile: 0.9}
slices: [metadata.request, metadata.carrier, metadata.plan, repeated_action, "trajectory_length:6,10"]
min_slice_support: 15
