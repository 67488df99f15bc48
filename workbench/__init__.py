"""A local workbench for deciding, on intervals, whether an AI system is good enough."""

__version__ = "0.1.0"
