"""Finds problems in a change without a model. `registry.py` lists the analyzers, and says how to add one."""
