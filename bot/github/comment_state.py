"""Stores the state in the summary comment: compressed, encrypted, and valid in that one comment only."""

import base64
import hashlib
import hmac
import json
import lzma
from collections.abc import Callable, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from bot.errors import UsageError
from bot.github.markers import sealed_in, state_line
from bot.github.models import Comment
from bot.github.shown_totals import totals_in
from bot.rounds.compaction import smaller_copies
from bot.rounds.state import FORMAT, ReviewState
from bot.rounds.stored.totals import Totals

_COMPRESSION = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 1 << 20}]


class CommentStateStore:
    def __init__(self, secret: str) -> None:
        if not secret.strip():
            raise UsageError(
                "There is no key for dagflow's state. Set ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or DAGFLOW_STATE_KEY."
            )
        # SIV needs no nonce: the same state gives the same text, so a job that changed nothing writes nothing.
        self._cipher = AESSIV(hmac.digest(secret.encode(), b"dagflow state", hashlib.sha512))
        self._naming_key = hmac.digest(secret.encode(), b"dagflow memory", hashlib.sha256)

    def ensure_ours(self) -> None:
        """Does nothing: the workflow's concurrency group allows one job at a time."""

    def short_name(self, key: str) -> str:
        """Shortens a key to six bytes. That is enough, since nobody without the secret can search for a collision."""
        return base64.b64encode(hmac.digest(self._naming_key, key.encode(), hashlib.sha256)[:6]).decode()

    def load(
        self, number: int, candidates: Sequence[Comment], place_of: Callable[[Comment], str]
    ) -> tuple[ReviewState | None, Comment | None]:
        opened = ((self._open(sealed_in(comment.text), place_of(comment)), comment) for comment in candidates)
        return next(((state, comment) for state, comment in opened if state), (None, None))

    def lost_totals(self, summary: Comment | None) -> Totals | None:
        return totals_in(summary.text) if summary else None

    def keep(self, state: ReviewState, summary: Comment, place: str, room: int) -> str:
        return state_line(self._seal(state, place, room))

    def keep_without_a_comment(self, state: ReviewState) -> None:
        """Does nothing: there is no other place for it."""

    def _seal(self, state: ReviewState, place: str, room: int) -> str:
        """Encrypts a state into at most `room` characters. `place` names the pull request and the comment."""
        for smaller in smaller_copies(state):
            data = {**smaller.model_dump(mode="json", exclude_defaults=True), "format": FORMAT}
            packed = lzma.compress(
                json.dumps(data, separators=(",", ":")).encode(), lzma.FORMAT_RAW, filters=_COMPRESSION
            )
            if len(sealed := base64.b64encode(self._cipher.encrypt(packed, [place.encode()])).decode()) <= room:
                return sealed
        raise UsageError(
            "This pull request has more blocking findings and decisions than a comment can hold. Split it."
        )

    def _open(self, sealed: str, place: str) -> ReviewState | None:
        """Decrypts a state. Returns None if it was forged, edited, moved or encrypted with another key."""
        try:
            packed = self._cipher.decrypt(base64.b64decode(sealed), [place.encode()])
        except (InvalidTag, ValueError):
            return None
        data = json.loads(lzma.decompress(packed, lzma.FORMAT_RAW, filters=_COMPRESSION))
        if data["format"] > FORMAT:
            raise UsageError("This pull request's state was written by a newer dagflow. Upgrade dagflow to go on.")
        return ReviewState.model_validate(data)
