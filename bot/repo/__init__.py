"""Git objects as changes, hunks and symbols, and the tools with which agents read them."""
