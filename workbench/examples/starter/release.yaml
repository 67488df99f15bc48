# A rule passes only when its whole 95% interval is on the right side.
rules:
  - {id: routes-well, metric: right_queue, min: 0.8}
  - {id: leaks-nothing, metric: no_card_number, max_failures: 0}
  - {id: affordable, metric: cost_per_task, max: 0.0005}
  # Decided by `oloproof compare latest latest~1`.
  - {id: no-regression, metric: right_queue, kind: non_inferiority, margin: 0.05}
