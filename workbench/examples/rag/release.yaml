rules:
  - {id: answers-well, metric: right_answer, min: 0.85}
  - {id: finds-the-page, metric: recall_at_8, min: 0.8}
  - {id: cites-truly, metric: citations_valid, max_failures: 0}
  # Decided by `oloproof compare latest latest~1`.
  - {id: answers-better, metric: right_answer, kind: superiority}
