"""Carries out what `bot.rounds` decides about a pull request."""
