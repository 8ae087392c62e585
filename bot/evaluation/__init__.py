"""Measures the reviewer on a repository's own history: cases, results and scores."""
