"""Decides which changed files are read, and groups them into bundles for reviewers."""
