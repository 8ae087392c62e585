"""Reads the settings: the operator's from the environment, and a repository's from `.dagflow/config.yml`."""
