"""Merge conflict markers."""

import re
from collections.abc import Iterator, Mapping

from bot.repo.languages import suffix_of
from bot.review.diagnostic import Diagnostic

_MARKER = re.compile(rb"(<{7}|>{7}) \S")
_MAY_QUOTE_A_CONFLICT = ("diff", "patch", "snap")


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    for path, content in files.items():
        if (b"<<<<<<< " in content or b">>>>>>> " in content) and suffix_of(path) not in _MAY_QUOTE_A_CONFLICT:
            for line in _conflicts(content, skip_fenced=suffix_of(path) in ("md", "mdx")):
                yield Diagnostic(
                    path,
                    line,
                    kind="conflict",
                    severity="high",
                    title="Unresolved merge conflict marker",
                    explanation="A conflict marker from a merge or a rebase was left in the file.",
                    recommendation="Resolve the conflict and delete the marker lines.",
                    breaks_parsing=True,
                )


def _conflicts(content: bytes, *, skip_fenced: bool) -> Iterator[int]:
    """The first line of each conflict, and any closing marker that was left behind alone."""
    fenced = inside = False
    for number, line in enumerate(content.split(b"\n"), 1):
        fenced ^= skip_fenced and line.lstrip().startswith((b"```", b"~~~"))
        if not fenced and _MARKER.match(line):
            if not inside:
                yield number
            inside = line.startswith(b"<")
