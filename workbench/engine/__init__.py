"""Run a system over its cases and measure what it did."""
