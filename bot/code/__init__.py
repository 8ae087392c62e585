"""Analyzes the content of one file: its language, its definitions and its lines. It knows nothing of git."""
