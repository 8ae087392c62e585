"""The agents of a review: the reviewer, the verifier and the summarizer."""
