"""What the timing suites share: interleaved rounds, one repeat of a loop, and the warnings."""
