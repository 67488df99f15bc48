# A synthetic example: the handbook and its questions are made up.
project: handbook-assistant
dataset: cases.jsonl
system:
  name: handbook-assistant
  rag:
    object: app:Handbook
    depth: 8 # passages retrieved
    top_k: 2 # of which these are kept
    token_budget: 70 # while they fit
evaluators:
  - {type: contains, criterion: right_answer, field: answer}
  - {type: hit_rate, k: 2}
  - {type: recall, k: 8}
  - {type: mrr, k: 8}
  - {type: citation_validity}
slices: [metadata.channel, metadata.topic, relevant_position, context_truncated]
min_slice_support: 15
