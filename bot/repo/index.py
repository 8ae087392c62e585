"""Which files mention which names, from one pass over a commit in one git process."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.repo.tree import Tree

MAX_FILE_BYTES = 600_000
MAX_BYTES = 40_000_000
_WORD_BYTES = bytes(
    byte if chr(byte).isascii() and (chr(byte).isalnum() or byte == ord("_")) else 32 for byte in range(256)
)


@dataclass(frozen=True)
class Index:
    files: dict[str, list[str]]
    """For each name or literal that was asked about, the files that hold it."""
    left_out: int
    """Files that were not looked at, because the pass had read enough."""


def build_index(tree: Tree, paths: Sequence[str], names: Collection[str], literals: Mapping[str, str]) -> Index:
    """`paths` come most promising first. A literal is looked for in the files that hold the word given with it."""
    by_word: dict[bytes, list[str]] = defaultdict(list)
    for literal, beside in literals.items():
        by_word[beside.encode()].append(literal)
    words = {name.encode(): name for name in names}
    wanted = words.keys() | by_word.keys()
    files: dict[str, list[str]] = defaultdict(list)
    read = 0
    for done, (path, content) in enumerate(tree.stream(paths, MAX_FILE_BYTES)):
        if (read := read + len(content)) > MAX_BYTES:
            return Index(files, len(paths) - done)
        for word in wanted.intersection(content.translate(_WORD_BYTES).split()):
            if word in words:
                files[words[word]].append(path)
            for literal in by_word.get(word, ()):
                if literal.encode() in content:
                    files[literal].append(path)
    return Index(files, 0)
