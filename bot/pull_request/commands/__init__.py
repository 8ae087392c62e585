"""The `/dagflow` commands that call a model or push a commit."""
