"""The self-hosted GitHub App: a webhook that stores deliveries, and workers that advance their pull requests."""
