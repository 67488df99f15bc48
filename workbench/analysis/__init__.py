"""Pure reasoning: metrics, decisions, factors, selection, and their sentences."""
