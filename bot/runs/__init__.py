"""Builds and runs a workflow, and reads the history of runs."""
