"""Summarizes a change that is too large for one reviewer, by listing the declarations that each file changes."""

import re
from collections.abc import Iterator, Sequence

from bot.code.languages import is_code, is_test
from bot.data import clip
from bot.git.patch import DiffLine
from bot.review.context import ReviewContext, one_line, unnumbered
from bot.review.files.bundles import Bundle

MAX_CHARS = 30_000
_GIST_FILES, _GIST_CHARS = 30, 9_000
_LINES_A_FILE = 16
_SIGNATURE_LINES = 20
_DECLARES = re.compile(
    r"(?:export |pub |const |let |var |static |#define )*[A-Z][A-Z0-9_]{2,}\b"  # a constant
    r"|\s*(?:\w+ ){0,3}(?:def|func|fn|fun|function|class|struct|interface|enum|public|protected) "
    r"|\w[\w\s*&:<>,]{0,100} \*?[\w:]+\("  # a function in C
    r"|export "
    r"| {0,4}\w+ = [a-z_][\w.]+$"  # an alias
)


def outline(context: ReviewContext, bundles: Sequence[Bundle]) -> str:
    """Lists the changed declarations by file. It has no line numbers, so it stays the same when lines only move."""
    groups: dict[str, int] = {}
    for number, bundle in enumerate(bundles, 1):
        for chunk in bundle.chunks:
            groups.setdefault(chunk.path, number)
    text = ""
    for path, number in groups.items():
        if is_code(path) and context.patch(path) and len(text) <= MAX_CHARS + 1:
            text += "\n".join(["", f"=== {one_line(path)} (reviewer {number})", *_declarations(context, path)])
    return clip(text[1:], MAX_CHARS) or "(No declaration changed. Go by the list of files.)"


def _declarations(context: ReviewContext, path: str) -> Iterator[str]:
    file = context.discovery.reviewable[path]
    yield from _changed_declarations(context.patch(path))
    if file.old and (names := dict.fromkeys(function.name for function in context.functions_changed(path))):
        yield clip(f"  edited: {', '.join(names)}", 400)


def _changed_declarations(lines: Sequence[DiffLine]) -> Iterator[str]:
    """Yields the old and the new form of each changed declaration, each joined into one line."""
    versions = {sign: list(_declared([line for line in lines if line.sign in (sign, " ", "…")])) for sign in "-+"}
    for sign, other in ("-+", "+-"):
        unchanged = set(versions[other])
        fresh = [text for text in versions[sign] if text not in unchanged]
        yield from (clip(f"{sign} {text}", 300) for text in fresh[: _LINES_A_FILE // 2])


def _declared(lines: Sequence[DiffLine]) -> Iterator[str]:
    for index, line in enumerate(lines):
        if _DECLARES.match(line.text):
            text = ""
            for part in lines[index : index + _SIGNATURE_LINES]:
                text += f" {part.text.strip()}"
                if text.count("(") <= text.count(")"):
                    break
            yield text.strip().replace("( ", "(").replace(", )", ")").replace(" )", ")")


def gist(context: ReviewContext) -> str:
    """Returns the first changed lines of each file, from which a cheap model can say what the change does."""
    paths = sorted(context.discovery.reviewable, key=is_test)[:_GIST_FILES]
    edits = (unnumbered([line for line in context.patch(path) if line.changed][:200]) for path in paths)
    return "\n".join(
        f"{context.heading(path)}:\n{clip(edit, _GIST_CHARS // len(paths))}"
        for path, edit in zip(paths, edits, strict=True)
    )
