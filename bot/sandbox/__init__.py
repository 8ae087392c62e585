"""Runs a repository's commands in a temporary worktree, under limits and with no network."""
