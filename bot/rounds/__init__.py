"""Holds the state of a review across rounds, and makes every decision about it. It does no I/O."""
