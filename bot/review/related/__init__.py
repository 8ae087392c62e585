"""Finds the code that relates to a change: its callers, its callees and other users of its keys."""
