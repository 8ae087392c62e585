"""Lists a change's files for agents. However many there are, each is named or counted with its folder."""

import posixpath
from collections import Counter

from bot.code.languages import is_prose, is_test
from bot.data import count
from bot.git.change import Change, ChangedFile
from bot.git.facts import one_line
from bot.review.files.discovery import Discovery

MAX_LISTED_FILES = 50
GROUPED_FILES = 20
"""When this many files are skipped for one reason, or move with one folder, they are counted instead of named."""
_MAX_GROUPS = 25
_MAX_SKIPPED_FILES = 400


def list_files(change: Change, discovery: Discovery) -> str:
    notes, kinds = {}, {}
    for path, file in change.files.items():
        account = discovery.left_out.get(path)
        notes[path] = f"{file.how}; not shown: {account.reason}" if account else file.how
        kinds[path] = f"not shown: {account.reason}" if account else folder_move(file)
    sizes = Counter(kinds.values())
    named = [path for path, kind in kinds.items() if not kind or sizes[kind] < GROUPED_FILES]
    # This list is the only place where a reviewer learns of skipped files, so they are named first.
    first = sorted(named, key=lambda path: (path not in discovery.left_out, is_prose(path) or is_test(path)))
    listed = set(first[: max(MAX_LISTED_FILES, min(len(discovery.left_out.keys() & named), _MAX_SKIPPED_FILES))])
    lines = [f"{path} ({notes[path]})" for path in named if path in listed]
    rest = {path: kind or "changed" for path, kind in kinds.items() if path not in listed}
    for depth in (4, 3, 2, 1, 0):
        groups = Counter(("/".join(path.split("/")[:-1][:depth]), kind) for path, kind in rest.items())
        if len(groups) <= _MAX_GROUPS:
            break
    lines += [f"{count(size, 'file')} under {folder or '.'}/ ({kind})" for (folder, kind), size in groups.items()]
    return "\n".join(f"- {one_line(line)}" for line in lines)


def folder_move(file: ChangedFile) -> str | None:
    """Says from which folder to which a file moves, if it keeps its name, its mode and its content."""
    old, new = file.old, file.new
    if not (old and new and old.is_file and file.is_moved and (old.sha, old.mode) == (new.sha, new.mode)):
        return None
    before, now = old.path.split("/"), new.path.split("/")
    if not (kept := len(posixpath.commonprefix([before[::-1], now[::-1]]))):
        return None
    return one_line(f"moved from {'/'.join(before[:-kept]) or '.'}/ to {'/'.join(now[:-kept]) or '.'}/")
