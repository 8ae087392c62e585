"""The steps of a review, its findings and its report."""
