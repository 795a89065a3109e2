"""Runs the same study on several hosts, over the system's ssh."""
