"""Credentials: the files that hold them, and their values wherever else they stand."""

from bot.credentials.files import is_credentials_file, is_private_file
from bot.credentials.masker import Masker
from bot.credentials.values import MASK

__all__ = ["MASK", "Masker", "is_credentials_file", "is_private_file"]
