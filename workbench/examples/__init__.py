"""Synthetic example projects, one per folder."""
