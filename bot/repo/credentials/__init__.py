"""Credentials: the files that hold them, and their values wherever else they stand."""

from bot.repo.credentials.files import is_credentials_file, is_private_file
from bot.repo.credentials.masker import Masker
from bot.repo.credentials.values import MASK

__all__ = ["MASK", "Masker", "is_credentials_file", "is_private_file"]
