"""Advances a pull request."""
