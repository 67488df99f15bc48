"""The kinds of system, each a function from its part of the project file to a Target."""
