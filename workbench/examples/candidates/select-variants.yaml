select:
  candidates:
    agent_a: oloproof.yaml
    agent_b: agent_b.yaml
    agent_c: agent_c.yaml
    a_cached: a_cached.yaml
    a_terse: a_terse.yaml
  objective:
    metric: cost_per_task
    direction: minimize
    cap: 100 # no task counts as more than this, which lets a lead be established
