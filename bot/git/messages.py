"""Reads the messages of a change's commits, each with the files that it touches."""

from typing import NamedTuple

from bot.git.change import Change
from bot.git.repository import path_name
from bot.git.snapshot import EMAIL

MAX_COMMITS = 250
_START = b"\x01"


class CommitMessage(NamedTuple):
    text: str
    """It is not masked."""
    paths: set[str]


def messages_of(change: Change) -> list[CommitMessage]:
    """Returns the newest commits first, without merges and dagflow's own snapshots."""
    git, commits = change.git, change.commits
    shas = git.run("rev-list", "--no-merges", f"--max-count={MAX_COMMITS}", commits.head, f"^{commits.tip}")
    options = ("--stdin", "-r", "-z", "--name-only", "--no-renames", "--encoding=UTF-8", "--format=%x01%ae%n%B")
    found: list[tuple[str, CommitMessage]] = []
    for record in git.run("diff-tree", *options, feed=shas).split(b"\0"):
        if record.startswith(_START):
            author, _, text = record[1:].decode(errors="replace").partition("\n")
            found.append((author, CommitMessage(text, set())))
        elif record and found:
            found[-1][1].paths.add(path_name(record.removeprefix(b"\n")))
    return [message for author, message in found if author != EMAIL]
