"""Stores agents' results, and decides whether a later review may use them again."""
