"""Checks that need no model. What they are sure of is a verified finding, and the rest is a claim for a verifier."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bot.data import clip
from bot.git.tree import MAX_FILE_BYTES
from bot.review.analyzers import conflicts, imports, placeholders, python, python_doubts, syntax
from bot.review.analyzers.comparison import FileCheck, new_problems
from bot.review.analyzers.inspection import Inspection, Suspicion
from bot.review.claims.grounding import source_of
from bot.review.claims.identity import finding_id
from bot.review.context import ReviewContext
from bot.review.findings import Analysis, Claim, Evidence, Finding, Verification, at_least

ANALYZERS: dict[str, FileCheck] = {
    "syntax": FileCheck(syntax.check, placeholders.doubt),
    "ruff": FileCheck(python.check, python_doubts.doubt),
}
MAX_SURE_IN_A_FILE = 10
MAX_SURE = 200
MAX_CLAIMS_IN_A_FILE = 3
MAX_CLAIMS_OF_A_DIALECT = 3
MAX_CLAIMS = 20

_Found = tuple[str, Suspicion]
"""A suspicion, after the name of its analyzer."""


def analyze(context: ReviewContext) -> Analysis:
    inspection = Inspection(context)
    found = [("conflicts", each) for each in conflicts.find(inspection)]
    found += _in_single_files(inspection, {each.diagnostic.path for _, each in found if each.diagnostic.breaks_parsing})
    found += [("imports", each) for each in imports.find(inspection)]
    findings: list[Finding] = []
    for name, suspicion in _within_the_caps(inspection, found):
        findings.append(_finding(context, name, suspicion, {finding.id for finding in findings}))
        if suspicion.diagnostic.breaks_parsing:
            inspection.unchecked.add(suspicion.diagnostic.path)  # The break hides whatever else is wrong.
    unread = {path for path, account in context.discovery.left_out.items() if account.status == "unreviewed"}
    return Analysis(findings=findings, unchecked=inspection.unchecked | unread, notes=inspection.notes)


def _in_single_files(inspection: Inspection, broken: set[str]) -> list[_Found]:
    """Runs the parsers and the caller's own analyzers. A file that is known not to parse is not reported again."""
    context, change = inspection.context, inspection.change
    entries = [
        file.new
        for path, file in change.files.items()
        if file.new and file.new.is_file and path not in broken and context.discovery.is_analyzable(path)
    ]
    head = dict(inspection.texts(change.head, entries))
    inspection.unchecked.update(entry.path for entry in entries if entry.path not in head)
    inspection.leave_out(
        (
            entry.path
            for entry in entries
            if syntax.has_a_parser(entry.path) and change.head.size(entry) > MAX_FILE_BYTES
        ),
        "The syntax check passes over what is larger than 2 MB, which is",
    )
    certain = [
        (name, each)
        for name, check in context.external.analyzers.items()
        for each in new_problems(inspection, FileCheck(check, is_always_sure=True), head)
    ]
    refused = {each.diagnostic.path for _, each in certain}
    found: list[_Found] = []
    for name, analyzer in ANALYZERS.items():
        for each in new_problems(inspection, analyzer, head):
            if each.diagnostic.breaks_parsing and (path := each.diagnostic.path) in refused:
                # The program that loads this file refuses it too, which settles any doubt.
                each = Suspicion(replace(each.diagnostic, doubt=""))
                certain = [other for other in certain if other[1].diagnostic.path != path]
            found.append((name, each))
    return found + certain


def _within_the_caps(inspection: Inspection, found: list[_Found]) -> list[_Found]:
    """Keeps the gravest, and takes from each folder in turn, so that a folder of odd files cannot crowd out a break."""
    seen: Counter[str] = Counter()
    ranks = []
    for at, (_, suspicion) in enumerate(found):
        each = suspicion.diagnostic
        seen[folder := posixpath.dirname(each.path)] += 1
        ranks.append((not at_least(each.severity, "high"), each.is_deliberate, seen[folder], at))
    used: Counter[object] = Counter()
    kept = set()
    for *_, at in sorted(ranks):
        caps = dict(_caps(*found[at]))
        if all(used[key] < cap for key, cap in caps.items()):
            used.update(caps.keys())
            kept.add(at)
    cut = [suspicion.diagnostic for at, (_, suspicion) in enumerate(found) if at not in kept]
    inspection.leave_out((each.path for each in cut if not each.doubt), "The analyzers found more than is listed, in")
    inspection.leave_out(
        (each.path for each in cut if each.doubt),
        "The analyzers had more doubts than are sent to verifiers, about",
    )
    return [found[at] for at in sorted(kept)]


def _caps(analyzer: str, suspicion: Suspicion) -> Iterator[tuple[object, int]]:
    """Gives each count that the suspicion adds to, with the most that this count may be."""
    each = suspicion.diagnostic
    if not each.doubt:
        yield from (("sure", MAX_SURE), (("sure", analyzer, each.path), MAX_SURE_IN_A_FILE))
        return
    yield from (("claims", MAX_CLAIMS), (("claims", each.path), MAX_CLAIMS_IN_A_FILE))
    if each.is_deliberate:
        yield ("dialect", each.kind), MAX_CLAIMS_OF_A_DIALECT


def _finding(context: ReviewContext, analyzer: str, suspicion: Suspicion, taken: set[str]) -> Finding:
    change, each, source = context.change, suspicion.diagnostic, f"analyzer:{analyzer}"
    line, evidence = each.line, list(suspicion.evidence)
    if not evidence:
        text = source_of(change, each.path)
        lines = text.lines if text and text.lines else [""]
        line = min(max(line, 1), len(lines)) if text else line
        evidence = [Evidence(path=each.path, line=line, quote=lines[line - 1][:500])] if text else []
    explanation = f"{clip(each.explanation, 2_000)} {each.doubt} {each.question}" if each.doubt else each.explanation
    claim = Claim(
        path=each.path,
        start_line=line,
        end_line=line,
        severity=each.severity,
        title=change.mask(each.title),
        explanation=change.mask(explanation),
        evidence=evidence,
        recommendation=change.mask(each.recommendation),
    )
    verified = Verification(status="verified", reason="The check reports this at head, and not at base.", by=source)
    name = finding_id(change, claim, taken)
    return Finding(**dict(claim), id=name, source=source, verification=None if each.doubt else verified)
