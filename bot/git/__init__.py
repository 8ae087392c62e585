"""Reads commits, changes and patches from git, and stores edits as commits."""
