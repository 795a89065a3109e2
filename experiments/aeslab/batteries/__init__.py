"""Batteries of statistical tests. Every module here but `base` is one, and is found by its name."""
