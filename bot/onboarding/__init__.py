"""Helps a user get started: `dagflow init`, `doctor` and `demo`."""
