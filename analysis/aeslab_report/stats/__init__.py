"""Intervals and verdicts. They need only numpy and scipy, so they also run on a measured host."""
