"""Finds which files of a commit contain which names, in one pass with one git process."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.git.tree import Tree

MAX_FILE_BYTES = 600_000
MAX_BYTES = 40_000_000
_WORD_BYTES = bytes(
    byte if chr(byte).isascii() and (chr(byte).isalnum() or byte == ord("_")) else 32 for byte in range(256)
)


@dataclass(frozen=True)
class Index:
    files: dict[str, list[str]]
    """For each name or part that was searched for, the files that contain it."""
    left_out: int
    """How many files were not searched, because the search reached `MAX_BYTES`."""


def build_index(tree: Tree, paths: Sequence[str], names: Collection[str], parts: Mapping[str, str]) -> Index:
    """Searches `paths`, in order, for `names`. A name is a word, or a string with its quotes.

    `parts` maps a word to a substring, which is searched for only in the files that contain that word.
    """
    quoted = {quote: {name[1:-1].encode() for name in names if name[0] == quote} for quote in "\"'"}
    words = {name.encode() for name in (*names, *parts) if name[0] not in quoted}
    files: dict[str, list[str]] = defaultdict(list)
    read = 0
    for done, (path, content) in enumerate(tree.stream(paths, MAX_FILE_BYTES)):
        if (read := read + len(content)) > MAX_BYTES:
            return Index(files, len(paths) - done)
        found = {word.decode() for word in words.intersection(content.translate(_WORD_BYTES).split())}
        found |= {part for word in found & parts.keys() if (part := parts[word]).encode() in content}
        for quote, texts in quoted.items():
            between = content.split(quote.encode())[1:-1] if texts else []
            found |= {f"{quote}{text.decode()}{quote}" for text in texts.intersection(between)}
        for name in found:
            files[name].append(path)
    return Index(files, 0)
