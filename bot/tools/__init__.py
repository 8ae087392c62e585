"""Defines the tools that agents call to read, search and edit a repository."""
