"""Reads the team's rules from the default branch, and decides which of them each agent is given."""

from bot.review.rules.book import Rulebook
from bot.review.rules.formats import FOLDER, is_rule_file

__all__ = ["FOLDER", "Rulebook", "is_rule_file"]
