"""Prepares what the author says about a change for a prompt: its description and its commit messages."""

import re
from collections.abc import Collection, Sequence

from bot.credentials import Masker
from bot.data import count
from bot.git.messages import CommitMessage

MAX_MESSAGES_CHARS = 2_000
MAX_MESSAGE_CHARS = 800
CUT_MARK = "[… the rest is cut]"
_LONGEST_WORD = 80
_BOILERPLATE = re.compile(
    # Code comes first, because a comment inside it is shown to readers.
    r"(?P<code>^ {0,3}```.*?(?:^ {0,3}```|\Z)|`[^`\n]+`)"
    r"|<!-- This is an auto-generated comment.{0,10000}?<!-- end of auto-generated comment[^>]*>"
    r"|<!--.*?(?:-->|\Z)"
    r"|<details>\s*<summary>\s*(?:Release notes|Changelog|Commits|Dependabot commands)[^<]*</summary>"
    r".*?(?:</details>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_TRAILER = re.compile(r"(?i)(?:[a-z-]+-by|change-id|cc): |\(cherry picked from |(?:\* )?merge (?:branch|remote|pull) ")


def without_boilerplate(markdown: str) -> str:
    """Removes hidden comments, and the summaries and folded release notes that bots add."""
    return _BOILERPLATE.sub(lambda found: found["code"] or "", markdown).strip()


def cut_at_a_word(text: str, limit: int) -> str:
    """Shortens a text to about `limit` characters, and marks the cut."""
    if len(text) <= limit:
        return text
    space = max(text.rfind(each, max(limit - _LONGEST_WORD, 0), limit + 1) for each in " \n")
    return f"{text[: space if space > 0 else limit].rstrip()} {CUT_MARK}"


def quoted(text: str) -> str:
    """Quotes a text line by line, so that it cannot pose as part of the prompt."""
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip())


def messages_about(messages: Sequence[CommitMessage], paths: Collection[str], mask: Masker) -> str:
    """Quotes the messages of the commits that touch these files: those that give reasons first, then the newest."""
    own = (_without_trailers(mask(message.text)) for message in messages if not message.paths.isdisjoint(paths))
    texts = sorted(dict.fromkeys(filter(None, own)), key=lambda text: "\n" not in text)
    shown, room = [], MAX_MESSAGES_CHARS
    for text in texts:
        if len(entry := quoted(f"Commit: {cut_at_a_word(text, MAX_MESSAGE_CHARS)}")) <= room:
            shown.append(entry)
            room -= len(entry)
    left_out = len(texts) - len(shown)
    return "\n".join([*shown, *([f"(Not shown: {count(left_out, 'more commit')}.)"] if left_out else [])])


def _without_trailers(message: str) -> str:
    return "\n".join(line for line in message.splitlines() if line.strip() and not _TRAILER.match(line))
