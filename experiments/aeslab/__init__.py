"""Experiments that observe ciphers and store what they saw in a run folder."""

__version__ = "0.1.0"
