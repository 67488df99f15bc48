"""The pages and their JSON. A page never runs a user's code."""
