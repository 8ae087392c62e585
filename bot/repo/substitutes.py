"""Keeps what a writer was shown in place of real content out of what it writes.

A model sees a mask for a credential, U+FFFD for bytes that are not UTF-8, and a notebook's cells for its JSON.
"""

import re
from contextlib import suppress

from bot.data import clip, from_json
from bot.errors import Failure
from bot.repo.credentials import MASK, Masker
from bot.repo.git import GitError, path_name
from bot.repo.source import Source
from bot.repo.tree import Tree, Unreadable

_MARKS = {MASK: "a credential that is hidden from you", "\ufffd": "bytes that are not UTF-8"}
_MARK = re.compile("|".join(map(re.escape, _MARKS)))


def editable_text(tree: Tree, path: str, mask: Masker) -> str:
    """Returns a file's real text. Raises Failure unless agents see that same text, apart from masks."""
    shown = tree.source(path)
    if tree.uncopied(tree.entries[path]):
        raise Failure(f"{path!r} has uncommitted work of which dagflow keeps no copy. Leave it to a person")
    try:
        text = (tree.raw(path) or b"").decode()
    except UnicodeError as error:
        raise Failure(f"{path!r} is not UTF-8, so it cannot be edited safely. Leave it to a person") from error
    if text.startswith("version https://git-lfs."):
        raise Failure(f"{path!r} is kept in Git LFS, and you see only its pointer. Leave it to a person")
    if shown.lines != Source(path, mask.in_file(path, text.removeprefix("\ufeff"))).lines:
        raise Failure(f"you see a view of {path!r} and not its text, so it cannot be edited. Leave it to a person")
    return text


def refuse_substitutes(start: Tree, path: str, old: str, new: str) -> None:
    """Raises Failure if the new text of a file has a substitute where the real content belongs.

    A mark is taken as ordinary text if it rewords one that the file had, or if its line is real text elsewhere.
    """
    if path.lower().endswith(".ipynb") and not _is_json_object(new):
        raise Failure("a notebook is JSON, and you see only its cells. Leave it to a person")
    had = {line.strip() for line in old.split("\n")}
    for mark, meaning in _MARKS.items():
        has_more = new.count(mark) > old.count(mark)
        for line in dict.fromkeys(line.strip() for line in new.split("\n") if mark in line):
            if line in had and not has_more:
                continue
            is_real = _is_real_text(start, line)
            if is_real is False or (is_real is None and has_more and line not in had):
                raise Failure(
                    f"{path!r} was not written: in {clip(line, 100)!r}, {mark} stands for {meaning}, and the real "
                    "value would be lost. Leave that line in its file, edit around it, and say so in your answer"
                )


def _is_real_text(tree: Tree, line: str) -> bool | None:
    """False if agents see this line in a file that holds something else there. None if they see it nowhere."""
    found = None
    for path in _files_with(tree, max(_MARK.split(line), key=len)):
        with suppress(Unreadable):
            if times := tree.source(path).text.count(line):
                if (tree.raw(path) or b"").count(line.encode()) < times:
                    return False
                found = True
    return found


def _files_with(tree: Tree, text: str) -> list[str]:
    if not text.strip():
        return []
    try:
        options = ("--fixed-strings", "--files-with-matches", "--text", "--no-color", "--no-recurse-submodules", "-z")
        listed = tree.git.run("grep", *options, "-f", "-", tree.commit, feed=text.encode())
    except GitError as error:
        if error.status == 1:
            return []
        raise
    return [path_name(record).partition(":")[2] for record in listed.split(b"\0")[:-1]]


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(from_json(text), dict)
    except ValueError:
        return False
