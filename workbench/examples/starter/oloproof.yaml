# A synthetic example: the system and its cases are made up.
project: ticket-router
dataset: cases.jsonl
system:
  name: ticket-router
  callable: app:route # called with each case's input
evaluators:
  - type: exact_match
    criterion: right_queue
    field: queue
  - type: regex
    criterion: no_card_number
    field: reply
    pattern: '\b(\d[ -]?){13,16}\b'
    pass_if: no_match
metrics:
  - {id: cost_per_task, type: mean, source: cost_usd, cap: 0.001}
slices: [metadata.channel]
