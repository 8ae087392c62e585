"""The agent loop on the Anthropic SDK. Only `client` and `conversation` import the SDK, which is slow to load."""
