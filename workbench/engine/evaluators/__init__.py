"""The evaluators, a family to a module. An entry in any module here is found without being listed."""
