"""GitHub: its events, its API, what dagflow publishes there, and the state that it keeps in a comment."""
