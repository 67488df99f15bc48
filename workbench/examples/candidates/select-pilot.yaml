select:
  candidates:
    agent_a: pilot_a.yaml
    agent_b: pilot_b.yaml
    agent_c: pilot_c.yaml
  objective:
    metric: cost_per_task
    direction: minimize
    cap: 100 # no task counts as more than this, which lets a lead be established
