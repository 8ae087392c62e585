"""Turns a patch into suggested changes, for a branch that dagflow cannot push to."""

from bot.credentials import MASK
from bot.data import Json
from bot.git import drafts
from bot.git.change import Change, Hunk
from bot.github.inline import MAX_COMMENTS, lines_in_the_diff
from bot.review.render.escaping import block


def for_draft(change: Change, draft: str) -> list[Json]:
    """Returns the whole patch as inline comments, or none. Only lines in the pull request's diff can take one."""
    later, files = change.at(draft), drafts.changes(change.git, change.commits.head, draft)
    shown = lines_in_the_diff(change, [file.path for file in files])
    comments = []
    for file in files:
        if not (file.old and file.new):
            return []
        source = later.head.source(file.path)
        for old, new in _on_lines(change.diff([file], "--diff-algorithm=histogram")[file.path]):
            text = "\n".join(source.between(new.start, new.stop - 1))
            if MASK in text or not any(old.start in lines and old[-1] in lines for lines in shown.get(file.path, [])):
                return []
            first = {"start_line": old.start, "start_side": "RIGHT"} if len(old) > 1 else {}
            body = block(text, "suggestion") if new else "```suggestion\n```"
            comments.append({"path": file.path, "line": old[-1], "side": "RIGHT", **first, "body": body})
    return comments if len(comments) <= MAX_COMMENTS else []


def _on_lines(hunks: list[Hunk]) -> list[tuple[range, range]]:
    """Returns the old and new lines of each suggestion. One must replace lines, so an insertion adds a neighbour."""
    spans: list[tuple[range, range]] = []
    for hunk in hunks:
        before, after = (0, 0) if hunk.removed else (1, 0) if hunk.removed.start > 1 else (0, 1)
        old, new = (range(lines.start - before, lines.stop + after) for lines in (hunk.removed, hunk.added))
        if spans and old.start < spans[-1][0].stop:
            earlier = spans.pop()
            old, new = range(earlier[0].start, old.stop), range(earlier[1].start, new.stop)
        spans.append((old, new))
    return spans
