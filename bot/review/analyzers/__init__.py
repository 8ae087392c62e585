"""Checks that need no model. Each finding is verified by a second check: it is there at head, and not at base."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from bot.repo.tree import MAX_FILE_BYTES, Entry, Tree
from bot.review.analyzers import conflicts, imports, python, syntax
from bot.review.diagnostic import Analyzer, Diagnostic, is_broken_on_purpose
from bot.review.findings import Analysis, Claim, Evidence, Finding, Verification
from bot.review.identity import finding_id
from bot.review.subject import Subject

ANALYZERS: dict[str, Analyzer] = {
    "conflicts": conflicts.check,
    "syntax": syntax.check,
    "ruff": python.check,
}
WHOLE_CHANGE: dict[str, Callable[[Subject], Iterable[Claim]]] = {
    "imports": imports.find,
}
"""These need more than one file at a time, and compare with base themselves."""
MAX_IN_A_FILE = 10
MAX_OF_A_KIND = 30


def analyze(subject: Subject) -> Analysis:
    findings = _in_single_files(subject)
    for name, find in WHOLE_CHANGE.items():
        for claim in islice(find(subject), MAX_OF_A_KIND):
            findings.append(_verified(subject, name, claim, {finding.id for finding in findings}))
    unread = {path for path, account in subject.discovery.left_out.items() if account.status == "unreviewed"}
    return Analysis(findings=findings, unchecked=unread)


def _in_single_files(subject: Subject) -> list[Finding]:
    files = {
        path: file
        for path, file in subject.change.files.items()
        if subject.discovery.is_analyzable(path) and not is_broken_on_purpose(path)
    }
    head = _contents(subject.change.head, {path: file.new for path, file in files.items()})
    findings: list[Finding] = []
    for name, check in {**ANALYZERS, **subject.extras.analyzers}.items():
        now = list(check(head))
        base = _contents(subject.change.base, {each.path: files[each.path].old for each in now})
        before = list(check(base))
        for path in dict.fromkeys(each.path for each in now):
            new = _introduced(
                subject, [each for each in now if each.path == path], [each for each in before if each.path == path]
            )
            for diagnostic in list(new)[:MAX_IN_A_FILE]:
                claim = _claim(subject, diagnostic)
                findings.append(_verified(subject, name, claim, {finding.id for finding in findings}))
                if diagnostic.breaks_parsing:
                    head.pop(path, None)  # Later analyzers would only report the same break again.
    return findings


def _contents(tree: Tree, entries: Mapping[str, Entry | None]) -> dict[str, bytes]:
    small = {
        path: entry for path, entry in entries.items() if entry and entry.is_file and tree.size(entry) <= MAX_FILE_BYTES
    }
    contents = {path: tree.git.blob(entry.sha) for path, entry in small.items()}
    return {path: content for path, content in contents.items() if b"\0" not in content}


def _introduced(subject: Subject, now: list[Diagnostic], before: list[Diagnostic]) -> Iterator[Diagnostic]:
    """One for each kind of problem that one file has more of than it had, on an added line if there is one."""
    hunks = subject.change.hunks(subject.change.files[now[0].path])
    added = {line for hunk in hunks for line in hunk.added}
    surplus = Counter(each.kind for each in now) - Counter(each.kind for each in before)
    # What base could not parse, it could not show either.
    blind = any(each.breaks_parsing for each in before)
    # A name that was undefined all along is most likely provided from outside, such as by a build tool.
    provided = {each.kind for each in before if each.kind.startswith("F821")}
    for diagnostic in sorted(now, key=lambda each: each.line not in added):
        if (
            diagnostic.kind not in provided
            and (diagnostic.line in added or not blind)
            and surplus.pop(diagnostic.kind, 0)
        ):
            yield diagnostic


def _claim(subject: Subject, diagnostic: Diagnostic) -> Claim:
    change, path = subject.change, diagnostic.path
    lines = change.head.source(path).lines or [""]
    line = min(max(diagnostic.line, 1), len(lines))
    return Claim(
        path=path,
        start_line=line,
        end_line=line,
        severity=diagnostic.severity,
        title=change.mask(diagnostic.title),
        explanation=change.mask(diagnostic.explanation),
        evidence=[Evidence(path=path, line=line, quote=lines[line - 1][:500])],
        recommendation=change.mask(diagnostic.recommendation),
    )


def _verified(subject: Subject, analyzer: str, claim: Claim, taken: set[str]) -> Finding:
    source = f"analyzer:{analyzer}"
    verification = Verification(status="verified", reason="The check reports this at head, and not at base.", by=source)
    return Finding(**dict(claim), id=finding_id(subject.change, claim, taken), source=source, verification=verification)
