"""Recognizes credentials files, and finds and masks credentials in all other text."""

from bot.credentials.files import is_credentials_file, is_private_file
from bot.credentials.masker import Masker
from bot.credentials.values import MASK

__all__ = ["MASK", "Masker", "is_credentials_file", "is_private_file"]
