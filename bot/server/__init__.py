"""The self-hosted GitHub App: a webhook that stores deliveries, and workers that process their pull requests."""
