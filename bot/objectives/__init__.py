"""`dagflow loop`: works towards one goal over several runs."""
