# dagflow reads this file from the default branch, so an edit takes effect once it is merged. Every key is optional.

# Verified findings of this severity or worse fail the check: low, medium, high or critical.
blockOn: high

# The most to spend on one round, and on one pull request, in dollars.
maxUsd: 5
maxPullRequestUsd: 25

# Commands for a sandbox: one that runs a single test file, to reproduce findings, and one that a fix must pass.
# test: pytest -q {file}
# check: pytest -q

# Files that need no review, as in .gitignore.
ignore:
  # - docs/
