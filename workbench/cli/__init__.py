"""Parse arguments, call an action, print."""
