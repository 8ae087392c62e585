"""Runs a workflow. Agents, commands and transforms are handed in; nothing here knows of git or reviews."""
