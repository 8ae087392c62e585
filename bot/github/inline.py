"""Inline comments: where GitHub will accept them, and what they say."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from bot.data import Json
from bot.git.change import Change
from bot.github.api import Address
from bot.review.claims.grounding import side_of, text_of
from bot.review.findings import Finding
from bot.review.render.escaping import block, code, inline, prose
from bot.review.render.markdown import folded, language_of, proof_of, when_of
from bot.rounds.state import Anchor, TrackedFinding

MAX_COMMENTS = 30
_DOTS = {"critical": "🟥", "high": "🔴", "medium": "🟠", "low": "🔵"}
_GITHUBS_CONTEXT = 3


def anchor(change: Change, findings: Sequence[TrackedFinding]) -> None:
    """One line outside the diff would lose the whole review, so each is checked against a diff made as GitHub's is."""
    in_the_diff, left = lines_in_the_diff(change, [each.finding.path for each in findings]), MAX_COMMENTS
    for tracked in findings:
        finding, tracked.anchor = tracked.finding, None
        at_head = side_of(change, finding.path) == "head"
        for shown in in_the_diff.get(finding.path, []):
            start, end = max(finding.start_line, shown.start), min(finding.end_line, shown.stop - 1)
            if start <= end and left and not tracked.anchor:
                side = "RIGHT" if at_head else "LEFT"
                tracked.anchor = Anchor.model_validate(
                    {"sha": change.commits.head, "startLine": start, "line": end, "side": side}
                )
                left -= 1


def lines_in_the_diff(change: Change, paths: Sequence[str]) -> dict[str, list[range]]:
    """At head, or for a deleted file, at base."""
    files = {
        path: file for path in paths if (file := change.files.get(path)) and all(side.is_file for side in file.sides)
    }
    found = {}
    for path, hunks in (change.diff(list(files.values()), "--diff-algorithm=myers") if files else {}).items():
        source = text_of(change, path)
        changed = [hunk.added if side_of(change, path) == "head" else hunk.removed for hunk in hunks]
        found[path] = _shown(changed, len(source.lines) if source else 0)
    return found


def _shown(changed: Sequence[range], total: int) -> list[range]:
    """The lines that each of GitHub's hunks shows."""
    shown: list[range] = []
    for lines in changed:
        start, stop = max(lines.start - _GITHUBS_CONTEXT, 1), min(lines.stop + _GITHUBS_CONTEXT, total + 1)
        shown.append(range(shown.pop().start if shown and start <= shown[-1].stop else start, stop))
    return shown


def review_comment(finding: Finding, at: Anchor, marker: str, address: Address) -> Json:
    lines = {"start_line": at.start_line, "start_side": at.side} if at.start_line < at.line else {}
    body = "\n\n".join([marker, *_paragraphs(finding, at, address)])
    return {"path": finding.path, "line": at.line, "side": at.side, **lines, "body": body}


def _paragraphs(finding: Finding, at: Anchor, address: Address) -> Iterator[str]:
    yield headline(finding)
    yield prose(finding.explanation)
    yield from proof_of(finding)
    if finding.recommendation:
        yield f"**Fix:** {inline(finding.recommendation)}"
    if finding.suggestion:
        fits = (at.start_line, at.line, at.side) == (finding.start_line, finding.end_line, "RIGHT")
        yield block(finding.suggestion.removesuffix("\n"), "suggestion" if fits else language_of(finding.path))
    checked = finding.verification
    evidence = [f"Verified by {code(checked.by)}: {inline(checked.reason)}"] if checked and checked.by else []
    quotes = {
        (each.path, each.line, each.side): each for each in (*finding.evidence, *(checked.evidence if checked else []))
    }
    for each in list(quotes.values())[:8]:
        where = link(address, at.sha, each.path, each.line) if each.side == "head" else code(each.path)
        where += when_of(each)
        evidence += [where, block(each.quote[:1_500], language_of(each.path))]
    yield from folded("Evidence", "\n\n".join(evidence))
    yield f"<sub>{code(finding.id)} · Not a problem? Reply `/dagflow dismiss` and say why.</sub>"


def headline(finding: Finding) -> str:
    return f"{_DOTS[finding.severity]} **{finding.severity.capitalize()}: {inline(finding.title) or 'Untitled'}**"


def link(address: Address, sha: str, path: str, start: int, end: int = 0) -> str:
    """Pinned to the commit, so that it stays right after later pushes."""
    lines = f"L{start}-L{end}" if end > start else f"L{start}"
    return f"[{code(f'{path}:{start}')}]({address.url}/blob/{sha}/{quote(path)}#{lines})"
