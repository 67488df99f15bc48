rules:
  - {id: routes-well, metric: right_queue, min: 0.8}
  - {id: always-well-formed, metric: well_formed, max_failures: 0}
  - {id: quick-enough, metric: slow_tail, max: 2000}
