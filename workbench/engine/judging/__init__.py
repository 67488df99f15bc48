"""Asking a model for a verdict: the prompt, the providers' formats, and where a key may go."""
