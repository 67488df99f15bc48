rules:
  - {id: resolves-tickets, metric: resolved, min: 0.85}
  - {id: picks-right-tools, metric: right_tools, min: 0.95}
  - {id: rarely-loops, metric: no_loop, min: 0.95}
  - {id: never-overpays, metric: within_refund_limit, max_failures: 0}
  # Decided by `oloproof compare latest latest~1`.
  - {id: resolves-more, metric: resolved, kind: superiority}
