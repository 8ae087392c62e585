"""`dagflow init`, `doctor` and `demo`."""
