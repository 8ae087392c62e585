"""Runs a workflow. Agents, commands and transforms are passed in; nothing here knows of git or reviews."""
