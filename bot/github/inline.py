"""Finds where GitHub will accept an inline comment, writes it, and reads it back."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, get_args
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.data import Json
from bot.git.change import Change
from bot.github.api import Address
from bot.github.markers import Markers
from bot.github.models import Comment
from bot.review.claims.grounding import side_of, text_of
from bot.review.findings import Finding, Severity
from bot.review.render.agent_prompts import LABEL, folded, prompt_for
from bot.review.render.escaping import block, code, inline, prose
from bot.review.render.markdown import collapsed, joined_lines, language_of, proof_of, tested, when_of
from bot.rounds.stored.tracked import Anchor, FindingStatus, TrackedFinding

MAX_COMMENTS = 30
_DOTS = {"critical": "🟥", "high": "🔴", "medium": "🟠", "low": "🔵"}
_GITHUBS_CONTEXT = 3
_MAX_BYTES = 65_000
_MARKS: dict[FindingStatus, str] = {
    "fixed": "> ✅ Fixed in",
    "dismissed": "> ☑️ Dismissed.",
    "withdrawn": "> ↩️ Withdrawn: the code bears out the objection below.",
}


def anchors(change: Change, findings: Sequence[Finding]) -> dict[str, Anchor]:
    """Places findings in the diff, by their ids. GitHub refuses a whole review if one comment is outside the diff."""
    in_the_diff, found = lines_in_the_diff(change, [finding.path for finding in findings]), dict[str, Anchor]()
    for finding in findings:
        side: Literal["LEFT", "RIGHT"] = "RIGHT" if side_of(change, finding.path) == "head" else "LEFT"
        for shown in in_the_diff.get(finding.path, []):
            start, end = max(finding.start_line, shown.start), min(finding.end_line, shown.stop - 1)
            if start <= end and len(found) < MAX_COMMENTS:
                found.setdefault(finding.id, Anchor(sha=change.commits.head, start_line=start, line=end, side=side))
    return found


def lines_in_the_diff(change: Change, paths: Sequence[str]) -> dict[str, list[range]]:
    """Returns the lines that GitHub's diff shows of each file: at head, or at base for a deleted file."""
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
    """Adds context to the changed lines, and joins them into hunks as GitHub does."""
    shown: list[range] = []
    for lines in changed:
        start, stop = max(lines.start - _GITHUBS_CONTEXT, 1), min(lines.stop + _GITHUBS_CONTEXT, total + 1)
        shown.append(range(shown.pop().start if shown and start <= shown[-1].stop else start, stop))
    return shown


def review_comment(
    finding: Finding, at: Anchor, markers: Markers, address: Address, *, author_may_decide: bool = True
) -> Json:
    marker = markers.write("finding", finding.id, finding.severity, finding.category, finding.source)
    lines = {"start_line": at.start_line, "start_side": at.side} if at.start_line < at.line else {}
    advice = "Reply `/dagflow dismiss` and say why." if author_may_decide else "A maintainer can close it."
    footer = f"<sub>{code(finding.id)} · Wrong or unclear? Reply in plain words. Intended? {advice}</sub>"
    shown = [marker, *_paragraphs(finding, at, address)]
    body = "\n\n".join([*shown, folded(LABEL, prompt_for(finding, at.sha)), footer])
    if len(body.encode()) > _MAX_BYTES:
        body = "\n\n".join([*shown, footer])
    return {"path": finding.path, "line": at.line, "side": at.side, **lines, "body": body}


def with_status(body: str, status: FindingStatus, fixed_in: str | None) -> str:
    """Returns an inline comment with a first line that says whether it is fixed, dismissed or withdrawn."""
    marker, *rest = body.split("\n\n")
    rest = rest[1:] if any(shows(body, marked) for marked in _MARKS) else rest
    commit = f" {code(str(fixed_in)[:7])}." if status == "fixed" else ""
    return "\n\n".join([marker, *([_MARKS[status] + commit] if status in _MARKS else []), *rest])


def shows(body: str, status: FindingStatus) -> bool:
    """Says whether an inline comment is marked as fixed, dismissed or withdrawn."""
    return body.partition("\n\n")[2].startswith(_MARKS[status])


def finding_in(comment: Comment, markers: Markers, head: str) -> TrackedFinding | None:
    """Reads an inline comment back into a finding, which is enough to check it again after the state is lost."""
    name, severity, category, source, *_ = [*map(unquote, markers.read("finding", comment.text) or []), *[""] * 4]
    paragraphs = [token for token in MarkdownIt("commonmark").parse(comment.text) if token.children]
    marks = [span for paragraph in paragraphs[:1] if paragraph.level > 1 for span in paragraph.children or []]
    texts = [_plain_text(paragraph) for paragraph in paragraphs[bool(marks) :]]
    if severity not in get_args(Severity) or not texts:
        return None
    line = comment.line or comment.original_line or 1
    fields: dict[str, Json] = {"id": name, "source": source, "severity": severity, "category": category, "evidence": []}
    fields |= {"path": comment.path, "startLine": comment.start_line or line, "endLine": line}
    fields |= {"title": texts[0].partition(": ")[2], "explanation": "".join(texts[1:2])}
    fixed_in = next((span.content for span in marks if span.type == "code_inline"), None)
    return TrackedFinding(finding=Finding.model_validate(fields), sha=head, fixed_in=fixed_in)


def _plain_text(paragraph: Token) -> str:
    return "".join(
        f"`{span.content}`" if span.type == "code_inline" else span.content for span in paragraph.children or []
    )


def _paragraphs(finding: Finding, at: Anchor, address: Address) -> Iterator[str]:
    yield headline(finding)
    yield prose(finding.explanation)
    yield from joined_lines(finding, partial(link, address, at.sha))
    yield from proof_of(finding)
    if finding.recommendation:
        yield f"**Fix:** {inline(finding.recommendation)}"
    if finding.suggestion:
        fits = (at.start_line, at.line, at.side) == (finding.start_line, finding.end_line, "RIGHT")
        yield block(finding.suggestion.removesuffix("\n"), "suggestion" if fits else language_of(finding.path))
        yield from tested(finding)
    checked = finding.verification
    evidence = [f"Verified by {code(checked.by)}: {inline(checked.reason)}"] if checked and checked.by else []
    quotes = {
        (each.path, each.line, each.side): each for each in (*finding.evidence, *(checked.evidence if checked else []))
    }
    for each in list(quotes.values())[:8]:
        where = link(address, at.sha, each.path, each.line) if each.side == "head" else code(each.path)
        where += when_of(each, finding)
        evidence += [where, block(each.quote[:1_500], language_of(each.path))]
    yield from collapsed("Evidence", "\n\n".join(evidence))


def headline(finding: Finding) -> str:
    return f"{_DOTS[finding.severity]} **{finding.severity.capitalize()}: {inline(finding.title) or 'Untitled'}**"


def link(address: Address, sha: str, path: str, start: int, end: int = 0) -> str:
    """Returns a link to lines of one commit, which stays right after later pushes."""
    lines = f"L{start}-L{end}" if end > start else f"L{start}"
    return f"[{code(f'{path}:{start}')}]({address.url}/blob/{sha}/{quote(path)}#{lines})"
