"""Lists the analyzers and runs them. A certain problem is a verified finding, and any other goes to a verifier.

To add an analyzer, write a module with `find(inspection: Inspection) -> Iterator[Diagnostic]`, and add it to
`ANALYZERS`. If it checks one file at a time, `comparison.new_problems` keeps only the problems that are new.

The secret scan is not in the list, because its ids come from the secrets and no verifier may see them.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace

from bot.data import clip
from bot.review.analyzers import conflicts, imports, python, syntax
from bot.review.analyzers.comparison import new_problems
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection
from bot.review.claims.grounding import source_of
from bot.review.claims.identity import finding_id
from bot.review.context import ReviewContext
from bot.review.findings import Analysis, Claim, Evidence, Finding, Verification, at_least

ANALYZERS: dict[str, Callable[[Inspection], Iterable[Diagnostic]]] = {
    "conflicts": conflicts.find,
    "syntax": syntax.find,
    "ruff": python.find,
    "imports": imports.find,
}
MAX_SURE_IN_A_FILE = 10
MAX_SURE = 200
MAX_CLAIMS_IN_A_FILE = 3
MAX_CLAIMS_OF_A_DIALECT = 3
MAX_CLAIMS = 20

_Found = tuple[str, Diagnostic]
"""An analyzer's name, and a problem that it found."""


def analyze(context: ReviewContext) -> Analysis:
    inspection = Inspection(context)
    found = [(name, problem) for name, find in ANALYZERS.items() for problem in find(inspection)]
    # Checks from packages above this one, such as `config`, are passed in by the caller.
    external = context.external.analyzers
    found += [(name, problem) for name, check in external.items() for problem in new_problems(inspection, check)]
    findings: list[Finding] = []
    for name, problem in _within_the_caps(inspection, list(_without_repeats(found, external))):
        findings.append(_finding(context, name, problem, {finding.id for finding in findings}))
        if problem.breaks_parsing:
            inspection.unchecked.add(problem.path)  # A syntax error hides the file's other problems.
    unread = {path for path, account in context.discovery.left_out.items() if account.status == "unreviewed"}
    return Analysis(findings=findings, unchecked=inspection.unchecked | unread, notes=inspection.notes)


def _without_repeats(found: list[_Found], external: Container[str]) -> Iterator[_Found]:
    """Reports only once that a file does not parse, by the first analyzer that says so."""
    first = {problem.path: name for name, problem in reversed(found) if problem.breaks_parsing}
    rejected = {problem.path for name, problem in found if name in external}
    for name, problem in found:
        is_a_repeat = first.get(problem.path, name) != name and (problem.breaks_parsing or name in external)
        if not is_a_repeat:
            # If the program that loads this file rejects it too, there is no doubt left.
            yield name, replace(problem, doubt="") if problem.breaks_parsing and problem.path in rejected else problem


def _within_the_caps(inspection: Inspection, found: list[_Found]) -> list[_Found]:
    """Keeps the most severe problems. It takes from each folder in turn, so that one folder cannot fill the list."""
    seen: Counter[str] = Counter()
    ranks = []
    for at, (_, problem) in enumerate(found):
        seen[folder := posixpath.dirname(problem.path)] += 1
        ranks.append((not at_least(problem.severity, "high"), problem.is_deliberate, seen[folder], at))
    used: Counter[object] = Counter()
    kept = set()
    for *_, at in sorted(ranks):
        caps = dict(_caps(*found[at]))
        if all(used[key] < cap for key, cap in caps.items()):
            used.update(caps.keys())
            kept.add(at)
    cut = [problem for at, (_, problem) in enumerate(found) if at not in kept]
    certain, doubted = [p.path for p in cut if not p.doubt], [p.path for p in cut if p.doubt]
    inspection.leave_out(certain, "The analyzers found more than is listed, in")
    inspection.leave_out(doubted, "The analyzers had more doubts than are sent to verifiers, about")
    return [found[at] for at in sorted(kept)]


def _caps(analyzer: str, problem: Diagnostic) -> Iterator[tuple[object, int]]:
    """Yields each counter that the problem adds to, with that counter's limit."""
    if not problem.doubt:
        yield from (("sure", MAX_SURE), (("sure", analyzer, problem.path), MAX_SURE_IN_A_FILE))
        return
    yield from (("claims", MAX_CLAIMS), (("claims", problem.path), MAX_CLAIMS_IN_A_FILE))
    if problem.is_deliberate:
        yield ("dialect", problem.kind), MAX_CLAIMS_OF_A_DIALECT


def _finding(context: ReviewContext, analyzer: str, problem: Diagnostic, taken: set[str]) -> Finding:
    change, source = context.change, f"analyzer:{analyzer}"
    line, evidence, explanation = problem.line, list(problem.evidence), problem.explanation
    if not evidence and (text := source_of(change, problem.path)):
        lines = text.lines or [""]
        line = min(max(line, 1), len(lines))
        evidence = [Evidence(path=problem.path, line=line, quote=lines[line - 1][:500])]
    if problem.doubt:
        explanation = f"{clip(explanation, 2_000)} {problem.doubt} {problem.question}"
    claim = Claim(
        path=problem.path,
        start_line=line,
        end_line=line,
        severity=problem.severity,
        title=change.mask(problem.title),
        explanation=change.mask(explanation),
        evidence=evidence,
        recommendation=change.mask(problem.recommendation),
    )
    verified = Verification(status="verified", reason="The check reports this at head, and not at base.", by=source)
    name = finding_id(change, claim, taken)
    return Finding(**dict(claim), id=name, source=source, verification=None if problem.doubt else verified)
