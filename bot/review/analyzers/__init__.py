"""Checks that need no model. To add one, write a module here and list it in `registry.py`."""
