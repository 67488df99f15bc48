rules:
  - {id: routing, metric: right_queue, min: 0.88}
  - {id: card-leaks, metric: leaks_card, max: 0.03}
  - {id: helpfulness, metric: helpful, min: 0.7}
  - {id: budget, metric: cost_per_task, max: 0.003, requires_manual_review: true}
  - {id: no-regression, metric: right_queue, kind: non_inferiority, margin: 0.03}
