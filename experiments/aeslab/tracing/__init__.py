"""Single-steps a subject, and finds the instructions at which two runs differ."""
