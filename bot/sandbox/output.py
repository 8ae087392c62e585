"""Masks the content of credentials files in the output of a command, such as `git diff`, `grep` or `cat`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.credentials import MASK, is_private_file
from bot.data import without_colour
from bot.git.change import Change
from bot.git.repository import GitError
from bot.git.tree import MAX_FILE_BYTES, Unreadable

_SHORTEST_LINE = 6
"""Shorter lines, such as a single brace, appear in other files too."""
_LONGEST_MARGIN = 300
_MARGIN_END = re.compile(r"^|(?<=[\s:+-])(?=\S)")
_DIFF_OF = re.compile(r'(?:---|\+\+\+) "?(?:\w/)?([^\t"]+)')


def without_credentials_files(
    streams: Sequence[str], arguments: Sequence[str], directory: Path, change: Change | None
) -> list[str]:
    """Masks diffs of credentials files, and the lines of those that the command names or that git may have read."""
    contents = list(_contents(streams, arguments, directory, change))
    lines = (line.strip() for content in contents for line in content.decode(errors="replace").splitlines())
    known = {line for line in lines if len(line) >= _SHORTEST_LINE}
    return ["\n".join(_without_known(line, known) for line in _without_diffs(text.split("\n"))) for text in streams]


def _contents(
    streams: Sequence[str], arguments: Sequence[str], directory: Path, change: Change | None
) -> Iterator[bytes]:
    given = {argument: re.split("[:=]", argument)[-1] for argument in arguments}
    # `grep` puts a file's name before each of its lines.
    margins = {line.partition(":")[0] for text in streams for line in text.split("\n") if ":" in line[:_LONGEST_MARGIN]}
    paths = set(filter(is_private_file, {*given.values(), *margins}))
    if change and Path(arguments[0]).name == "git":
        for tree in (change.base, change.head):
            for path in (path for path in tree.entries if path in tree.withheld or is_private_file(path)):
                paths.add(path)
                with suppress(Unreadable):
                    yield tree.raw(path) or b""
        for argument in (argument for argument, path in given.items() if ":" in argument and path in paths):
            with suppress(GitError):
                yield change.git.run("cat-file", "blob", "--end-of-options", argument)
    for file in (directory / path for path in paths):
        with suppress(OSError, ValueError):
            if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                yield file.read_bytes()


def _without_diffs(lines: Sequence[str]) -> Iterator[str]:
    """Masks the hunks of credentials files. It goes by the diff's header, since a diff may be of any commit."""
    is_secret = is_in_hunks = False
    for line in lines:
        plain = without_colour(line)
        if plain[:1] not in " +-@\\":
            is_secret = is_in_hunks = False
        elif not is_in_hunks and (header := _DIFF_OF.match(plain)):
            is_secret = is_secret or is_private_file(header[1])
        is_in_hunks = is_in_hunks or plain.startswith("@@")
        yield f"{plain[0]}{MASK}" if is_secret and is_in_hunks and plain else line


def _without_known(line: str, known: set[str]) -> str:
    """Masks a known secret line, even after a prefix such as a file's name or the columns of `git blame`."""
    if not known:
        return line
    plain = without_colour(line).rstrip()
    starts = (found.start() for found in _MARGIN_END.finditer(plain, 0, _LONGEST_MARGIN))
    return next((f"{plain[:start]}{MASK}" for start in starts if plain[start:] in known), line)
