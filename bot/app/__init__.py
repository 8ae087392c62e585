"""Wires the engine, the model and the repository into the jobs that users ask for."""
