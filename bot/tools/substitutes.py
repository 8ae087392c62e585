"""Stops a writer from saving the substitutes that it was shown in place of real content.

A model sees a mask for a credential, escapes or U+FFFD for bytes that are not UTF-8, and a notebook as cells.
"""

import re
from contextlib import suppress

from bot.code.content import is_binary, lfs_object_id
from bot.code.languages import is_notebook
from bot.code.source import Form
from bot.credentials import MASK
from bot.data import from_json
from bot.errors import Failure
from bot.git.tree import MAX_FILE_BYTES, Tree, Unreadable
from bot.tools.search import files_matching

_MARKS = {MASK: "a credential that is hidden from you", "\ufffd": "bytes that are not UTF-8"}
_MARK = re.compile("|".join(map(re.escape, _MARKS)))
_ESCAPED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")


def editable_text(tree: Tree, path: str) -> str:
    """Returns a file's real text. Raises Failure unless agents see that same text, apart from masks."""
    shown, content = tree.source(path), tree.raw(path) or b""
    causes = {
        "is not UTF-8": not shown.form.is_utf8,
        "is shown to you as a view, and not as its text": not shown.verbatim,
        "is kept in Git LFS, and you see only its pointer": lfs_object_id(content),
        "has uncommitted work of which dagflow keeps no copy": tree.uncopied(tree.entries[path]),
    }
    if cause := next((cause for cause, applies in causes.items() if applies), None):
        raise Failure(f"{path!r} {cause}, so it cannot be edited safely. Leave it to a person")
    return content.decode()


def refuse_substitutes(start: Tree, path: str, old: str, new: str) -> None:
    """Raises Failure if the new text of a file has a substitute where the real content belongs.

    A mark is taken as ordinary text if it rewords one that the file had, or if its line is real text elsewhere.
    """
    if is_notebook(path) and not _is_json_object(new):
        raise Failure("a notebook is JSON, and you see only its cells. Leave it to a person")
    had = {line.strip() for line in old.split("\n")}
    escaped = {line.strip() for line in new.split("\n") if _ESCAPED_BYTE.search(line)} - had
    if escaped and (original := _shown_with_escapes(start, escaped)):
        raise Failure(f"that text is from {original!r}, which is not UTF-8, and would be garbled. Leave it out")
    for mark, meaning in _MARKS.items():
        has_more = new.count(mark) > old.count(mark)
        for line in dict.fromkeys(line.strip() for line in new.split("\n") if mark in line):
            if line in had and not has_more:
                continue
            is_real = _is_real_text(start, line)
            if is_real is False or (is_real is None and has_more and line not in had):
                # The line is not quoted, since it may hold a real credential too.
                number = new[: new.index(line)].count("\n") + 1
                raise Failure(
                    f"{path!r} was not written: in line {number}, {mark} stands for {meaning}, and the real "
                    "value would be lost. Leave that line in its file, edit around it, and say so in your answer"
                )


def _shown_with_escapes(tree: Tree, lines: set[str]) -> str | None:
    """Returns a file that is not UTF-8 and is shown with one of these lines. In other text, an escape is just code."""
    for path, content in tree.stream(list(tree.entries), MAX_FILE_BYTES):
        if not (is_binary(path, content) or Form.of(content).is_utf8):
            with suppress(Unreadable):
                if any(line in tree.source(path).text for line in lines):
                    return path
    return None


def _is_real_text(tree: Tree, line: str) -> bool | None:
    """Says whether a line that agents see is really in the files. Returns None if they see it in no file."""
    found, longest = None, max(_MARK.split(line), key=len)
    for path in files_matching(tree, "-F", "-f", "-", feed=longest.encode()) if longest.strip() else ():
        with suppress(Unreadable):
            if times := tree.source(path).text.count(line):
                if (tree.raw(path) or b"").count(line.encode()) < times:
                    return False
                found = True
    return found


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(from_json(text), dict)
    except ValueError:
        return False
