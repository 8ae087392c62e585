"""Renders a report as Markdown: first the outcome and what needs doing, then the rest in collapsed sections."""

from collections.abc import Iterator, Sequence

from bot.code.languages import grammar_of
from bot.engine.events import Outcome
from bot.review.files.discovery import FileAccount
from bot.review.findings import Evidence, Finding
from bot.review.render.escaping import block, code, inline, prose
from bot.review.report import Report
from bot.review.rules import is_rule_file

HEADINGS = {
    Outcome.PASSED: "✅ Passed",
    Outcome.BLOCKED: "❌ Blocked",
    Outcome.INCOMPLETE: "⚠️ Incomplete",
    Outcome.WAITING: "⏸️ Waiting",
}


def render(report: Report) -> str:
    return "\n\n".join(_sections(report)) + "\n"


def _sections(report: Report) -> Iterator[str]:
    yield f"## dagflow: {HEADINGS[report.outcome]}"
    yield inline(report.summary)
    yield from (f"> {inline(note)}" for note in report.notes)
    for finding in report.verified:
        yield from _in_full(finding)
    if report.would_block:
        yield "### Uncertain, and would block if true"
        yield _listed(report.would_block)
    if report.unread:
        yield "### Not reviewed"
        yield file_list(report.unread)
    yield from collapsed(f"{len(report.doubtful)} uncertain", _listed(report.doubtful))
    yield from collapsed(f"{len(report.fixed)} fixed", "\n".join(map(_one_line, report.fixed)))
    yield from collapsed(f"{len(report.dismissed)} dismissed", "\n".join(map(_one_line, report.dismissed)))
    yield from collapsed(f"{len(report.refuted)} refuted", _listed(report.refuted))
    yield from collapsed(report.file_counts, file_list(report.files))
    yield from collapsed("What changed", prose(report.what_changed))
    yield f"<sub>{report.base[:7]}..{report.head[:7]} · {report.cost}</sub>"


def _in_full(finding: Finding) -> Iterator[str]:
    yield f"### {finding.severity.capitalize()}: {inline(finding.title)}"
    yield f"{code(finding.place)} · {inline(finding.category)} · id {code(finding.id)}{reproduced(finding)}"
    yield prose(finding.explanation)
    yield from proof_of(finding)
    for quote in finding.evidence:
        yield code(f"{quote.path}:{quote.line}") + when_of(quote)
        yield block(quote.quote, language_of(quote.path))
    if finding.recommendation:
        yield f"**Fix:** {inline(finding.recommendation)}"
    if finding.suggestion:
        yield block(finding.suggestion, language_of(finding.path))
    if verification := finding.verification:
        yield f"**Verified** by {code(verification.by)}: {inline(verification.reason)}"


def reproduced(finding: Finding) -> str:
    return " · **reproduced**" if finding.proof else ""


def proof_of(finding: Finding) -> Iterator[str]:
    if (proof := finding.proof) and proof.content:
        basis = code(f"{proof.basis.path}:{proof.basis.line}")
        parts = [
            f"{code(proof.path)} asserts what {basis} expects:",
            block(proof.content.rstrip(), language_of(proof.path)),
        ]
        label = f"Reproduced: this test passes before the change, and fails at {proof.head[:7]}"
        yield from collapsed(label, "\n\n".join([*parts, block(proof.output)]))


def when_of(quote: Evidence) -> str:
    return ", the team's rule" if is_rule_file(quote.path) else ", before the change" if quote.side == "base" else ""


def language_of(path: str) -> str:
    grammar = grammar_of(path)
    return grammar.name if grammar else ""


def _one_line(finding: Finding) -> str:
    where = f"{code(finding.place)}, id {code(finding.id)}"
    return f"- **{finding.severity.capitalize()}:** {inline(finding.title)} ({where})."


def _listed(findings: Sequence[Finding]) -> str:
    reasons = (inline(finding.verification.reason) if finding.verification else "" for finding in findings)
    return "\n".join(f"{_one_line(finding)} {reason}" for finding, reason in zip(findings, reasons, strict=True))


def file_list(files: Sequence[FileAccount]) -> str:
    return "\n".join(
        f"- {code(file.path)}: {file.status}{f', {inline(file.reason)}' if file.reason else ''}" for file in files
    )


def collapsed(label: str, body: str) -> Iterator[str]:
    if body:
        yield f"<details>\n<summary>{label}</summary>\n\n{body}\n\n</details>"
