"""The `/dagflow` comment commands. To add one, write its handler here and list it in `registry.py`."""
