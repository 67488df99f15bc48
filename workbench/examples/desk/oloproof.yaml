# A synthetic example: the system and its cases are made up.
project: support-desk
dataset: cases.jsonl
system:
  name: support-desk
  callable: desk:answer
concurrency: {system: 48}
evaluators:
  - {type: exact_match, criterion: right_queue, field: queue}
  - {type: regex, criterion: leaks_card, field: reply, pattern: '(\d{4} ){3}\d{4}'}
  # Not declared deterministic, so it is a judge, and gates only once it is validated.
  - {type: python, criterion: helpful, callable: "helpfulness:is_helpful"}
metrics:
  - {id: cost_per_task, type: mean, source: cost_usd, cap: 0.01}
  - {id: slow_tail, type: quantile, source: latency_ms, quantile: 0.95}
slices: [metadata.language, metadata.channel]
