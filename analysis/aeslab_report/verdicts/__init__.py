"""Judgements that a host without pandas can make: numpy and scipy only."""
