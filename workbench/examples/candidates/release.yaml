rules:
  - {id: success, metric: success, min: 0.9}
  - {id: violations, metric: violation, max: 0.01}
