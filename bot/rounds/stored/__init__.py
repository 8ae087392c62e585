"""The parts of a review's state. Their JSON keys and defaults are part of the stored format."""
