"""One module for each effect in `bot.rounds.effects`."""
