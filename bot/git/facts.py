"""Describes the changes to a file that diff lines cannot show, such as its name, its mode or a link's target."""

from collections.abc import Iterator

from bot.code.source import Source
from bot.data import count
from bot.git.change import Change, ChangedFile
from bot.git.tree import EXECUTABLE, LINK, SUBMODULE, Tree, TreeEntry


def facts_of(change: Change, file: ChangedFile) -> list[str]:
    """Returns the facts beyond whether the file is added, deleted, modified or renamed."""
    old, new = file.old, file.new
    if old and new and old.sha == new.sha and old.is_file and new.is_file:
        return ["its content is unchanged", *_mode(old, new)]
    before, now = old and _kind(change.base, old), new and _kind(change.head, new)
    facts = [f"it was {before}"] if before else ["it was a text file"] if old and now else []
    facts += [f"it is {now}"] if now else ["it is a text file"] if new and before else []
    if old and new and old.is_file and new.is_file:
        facts += _mode(old, new)
    if new and not now:
        facts += _form(change.base.source(old.path) if old and not before else None, change.head.source(new.path))
    return facts


def description_of(change: Change, file: ChangedFile) -> str:
    """Returns the heading under which agents are shown a changed file."""
    return one_line(f"{file.path} ({'; '.join([file.how, *facts_of(change, file)])})")


def facts_as_source(change: Change, path: str) -> Source | None:
    """Returns the heading as a line that can be quoted, if it says more than that lines were added or removed."""
    file = change.files.get(path)
    if not file or not (file.is_moved or facts_of(change, file)):
        return None
    return Source(path, f"=== {description_of(change, file)}", verbatim=False)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")


def _kind(tree: Tree, entry: TreeEntry) -> str | None:
    """Describes a file that has no lines to show, or returns None for an ordinary text file."""
    if entry.mode == SUBMODULE:
        return f"a submodule at commit {entry.sha}"
    if entry.mode == LINK:
        return f"a symbolic link to {tree.mask(tree.content(entry).decode(errors='backslashreplace'))}"
    if tree.size(entry) == 0:
        return "an empty file"
    if tree.is_secret(entry.path):
        return "a credentials file"
    if tree.is_pointer(entry):
        return "a Git LFS pointer"
    return None if tree.is_text(entry) else f"a file of {count(tree.size(entry), 'byte')} that cannot be shown"


def _mode(old: TreeEntry, new: TreeEntry) -> Iterator[str]:
    if old.mode != new.mode:
        meaning = "now executable" if new.mode == EXECUTABLE else "no longer executable"
        yield f"mode {old.mode[3:]} became {new.mode[3:]}, so it is {meaning}"


def _form(old: Source | None, new: Source) -> Iterator[str]:
    if new.cells is not None:
        yield "it is a notebook, of which only the cells' source is shown"
    if not new.form.is_utf8:
        yield "it is not UTF-8, so some bytes are shown as escapes"
    if old and old.form.line_ends != new.form.line_ends and old.form.line_ends and new.form.line_ends:
        yield f"its line endings changed from {old.form.line_ends} to {new.form.line_ends}"
    elif old and old.form.crlf_lines != new.form.crlf_lines and old.lines == new.lines:
        yield "some of its line endings changed"
    if old and old.form.has_bom != new.form.has_bom:
        yield f"a byte-order mark was {'added' if new.form.has_bom else 'removed'}"
