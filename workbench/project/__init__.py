"""The user's YAML files and datasets, checked before anything runs."""
