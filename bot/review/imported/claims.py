"""Turns other tools' results on added lines into claims, and accounts for every other result."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

from bot.data import Json, count
from bot.engine.verdicts import SEVERITIES
from bot.git.patch import DiffLine
from bot.review.analyzers.inspection import Inspection, some_of
from bot.review.context import ReviewContext, one_line
from bot.review.findings import Claim, Evidence, Severity, at_least
from bot.review.imported.paths import Files, Match
from bot.review.imported.reader import Imported, Place

MAX_CLAIMS = 50
_BY_LEVEL: dict[str, Severity] = {"error": "high", "warning": "medium"}
_BY_SCORE: list[tuple[float, Severity]] = [(9, "critical"), (7, "high"), (4, "medium")]


class _Fate(Enum):
    """What became of a result, in the words of the note. A result with several places meets the first that applies."""

    CHECKED = "sent to a verifier"
    OVER_THE_CAP = f"over the cap of {MAX_CLAIMS}"
    AMBIGUOUS = "with a path that fits several changed files"
    SKIPPED = "in files that are not reviewed"
    NO_LINE = "with no line number"
    ELSEWHERE = "not on changed lines"
    NOT_FOUND = "in files that were not found"
    NO_LOCATION = "with no location"
    SUPPRESSED = "suppressed"
    NO_FAULT = "reporting no fault"


_NEED_NO_NAMES = (_Fate.CHECKED, _Fate.ELSEWHERE, _Fate.SUPPRESSED, _Fate.NO_FAULT)
_REMEDIES = {
    _Fate.OVER_THE_CAP: "Fix or suppress some of them, or give the tool fewer rules.",
    _Fate.AMBIGUOUS: "Run the tool from the top of the repository.",
}


@dataclass(frozen=True)
class _Outcome:
    result: Imported
    fate: _Fate
    name: str = ""
    """What the user needs to find it."""
    claim: Claim | None = None
    guess: str = ""
    """The tool's path and the file that it was taken for, if that is not certain."""


def import_results(context: ReviewContext, block_on: Severity = "high") -> Json:
    """Gives the output of the `import` step: claims, notes on the other results, and gaps, which forbid a pass."""
    given = context.external.imported
    outcomes = _within_the_cap(list(_outcomes(context, [each for each in given if not each.failure])))
    by_tool: dict[str, list[_Outcome]] = defaultdict(list)
    for each in outcomes:
        by_tool[each.result.tool].append(each)
    findings = [
        {**each.claim.to_json(), "source": f"sarif:{tool}"}
        for tool, own in sorted(by_tool.items())
        for each in own
        if each.claim and each.fate is _Fate.CHECKED
    ]
    notes = [note for tool, own in by_tool.items() for note in _notes(one_line(tool), own)]
    gaps = [each.failure for each in given if each.failure]
    gaps += (gap for tool, own in by_tool.items() for gap in _gaps(one_line(tool), own, block_on))
    mask = context.change.mask
    return {"findings": findings, "notes": list(map(mask, notes)), "gaps": list(map(mask, gaps))}


def _severity(result: Imported) -> Severity:
    scored: list[Severity] = [severity for least, severity in _BY_SCORE if result.security_severity >= least]
    return max([_BY_LEVEL.get(result.level, "low"), *scored], key=SEVERITIES.index)


def _outcomes(context: ReviewContext, results: list[Imported]) -> Iterator[_Outcome]:
    if not results:
        return
    files, placer = Files(context.change.head.entries, context.change.git.root.as_posix()), _Placer(context)
    uris: dict[tuple[str, str], set[str]] = defaultdict(set)
    for result in results:
        uris[result.tool, result.run] |= {place.uri for place in (result, *result.other_places)}
    matches = {run: files.matches(own) for run, own in uris.items()}
    for result in results:
        if result.is_suppressed or not result.is_a_fault:
            yield _Outcome(result, _Fate.SUPPRESSED if result.is_a_fault else _Fate.NO_FAULT)
        else:
            own = matches[result.tool, result.run]
            tried = (placer.outcome(result, place, own[place.uri]) for place in (result, *result.other_places))
            yield min(tried, key=lambda each: list(_Fate).index(each.fate))


class _Placer:
    """Decides which added line, if any, a result is about."""

    def __init__(self, context: ReviewContext) -> None:
        self._context = context
        self._added, self._lines = cache(self._added_rows), cache(self._real_lines)

    def outcome(self, result: Imported, place: Place, matches: list[Match]) -> _Outcome:
        if not matches:
            fate = _Fate.NOT_FOUND if place.uri else _Fate.NO_LOCATION
            return _Outcome(result, fate, place.uri or result.rule or result.message)
        changed, quoted = self._context.change.files, []
        if any(each.path in changed for each in matches) and (len(matches) > 1 or not matches[0].is_settled):
            quoted = [each for each in matches if self._has_the_snippet(each.path, place)]
            long_enough = [each for each in matches if len(self._lines(each.path)) >= place.start_line]
            matches = quoted or long_enough or matches
        hits = [(each, row) for each in matches if (row := self._row(each.path, place))]
        if not hits:
            return self._missed(result, place, [each.path for each in matches if each.path in changed])
        # Where several fit, a path is taken as written.
        hits = [hit for hit in hits if not hit[0].our_start] or hits
        if len(hits) > 1:
            return _Outcome(result, _Fate.AMBIGUOUS, f"{place.uri}:{place.start_line}")
        match, row = hits[0]
        is_sure = len(matches) == 1 and (match.is_settled or quoted or match.origin == ((), ()))
        guess = "" if is_sure else f"{place.uri} as {match.path}"
        return _Outcome(
            result, _Fate.CHECKED, f"{match.path}:{row.number}", _claim(result, match.path, row, guess), guess
        )

    def _missed(self, result: Imported, place: Place, changed: list[str]) -> _Outcome:
        discovery = self._context.discovery
        if skipped := [path for path in changed if path in discovery.left_out or path in discovery.unread]:
            return _Outcome(result, _Fate.SKIPPED, skipped[0])
        if changed and place.start_line < 1:
            return _Outcome(result, _Fate.NO_LINE, f"{result.rule} in {changed[0]}".strip())
        return _Outcome(result, _Fate.ELSEWHERE)

    def _row(self, path: str, place: Place) -> DiffLine | None:
        rows = self._added(path)
        if rows and place.start_line < 1:
            # A result with no line is about the whole file, which is the change's doing only if the file is new.
            return None if self._context.change.files[path].old else rows[0]
        at = bisect_left(rows, place.start_line, key=lambda row: row.number)
        return rows[at] if at < len(rows) and rows[at].number <= place.end_line else None

    def _has_the_snippet(self, path: str, place: Place) -> bool:
        lines = self._lines(path)[max(place.start_line - 1, 0) : place.end_line]
        return bool(place.snippet and place.snippet.is_in("".join(lines[:20])))

    def _added_rows(self, path: str) -> list[DiffLine]:
        return [row for row in self._context.patch(path) if row.sign == "+" and row.text.strip()]

    def _real_lines(self, path: str) -> list[str]:
        head = self._context.change.head
        content = Inspection(self._context).text(head, head.entries[path]) or b""
        return content.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")


def _claim(result: Imported, path: str, row: DiffLine, guess: str) -> Claim:
    caution = f"The tool's path was read by its ending ({guess}), so it may mean another file. " if guess else ""
    rule = result.rule or "(unnamed)"
    return Claim(
        path=path,
        start_line=row.number,
        end_line=row.number,
        severity=_severity(result),
        title=result.message.strip().partition("\n")[0] or result.rule or f"A result of {result.tool}",
        explanation=f"{caution}{result.tool} reports this under its rule {rule}: {result.message}",
        evidence=[Evidence(path=path, line=row.number, quote=row.text[:500])],
    )


def _within_the_cap(outcomes: list[_Outcome]) -> list[_Outcome]:
    """Puts the gravest first, and takes from each rule in turn. A claim that is made twice counts once."""
    turns: Counter[tuple[str, str]] = Counter()
    ranks = []
    for at, each in enumerate(outcomes):
        turns[rule := (each.result.tool, each.result.rule)] += bool(each.claim)
        ranks.append((-SEVERITIES.index(_severity(each.result)), turns[rule], -each.result.security_severity, at))
    taken: set[tuple[str, str]] = set()
    ranked = []
    for each in (outcomes[at] for *_, at in sorted(ranks)):
        if each.claim and (said := (each.name, each.claim.explanation)) not in taken:
            if len(taken) < MAX_CLAIMS:
                taken.add(said)
            else:
                each = replace(each, fate=_Fate.OVER_THE_CAP)
        ranked.append(each)
    return ranked


def _notes(tool: str, outcomes: Sequence[_Outcome]) -> Iterator[str]:
    parts = []
    for fate in _Fate:
        if names := [each.name for each in outcomes if each.fate is fate]:
            listed = "" if fate in _NEED_NO_NAMES else f" ({some_of(list(dict.fromkeys(names)))})"
            parts.append(f"{len(names):,} {fate.value}{listed}")
    if any(each.fate is not _Fate.CHECKED for each in outcomes):
        yield f"{tool} gave {count(len(outcomes), 'result')}: {'; '.join(parts)}."
    if guesses := sorted({each.guess for each in outcomes if each.guess and each.fate is _Fate.CHECKED}):
        yield f"Paths from {tool} were matched by their endings: {some_of(guesses)}."


def _gaps(tool: str, outcomes: Sequence[_Outcome], block_on: Severity) -> Iterator[str]:
    for fate, remedy in _REMEDIES.items():
        names = [each.name for each in outcomes if each.fate is fate and at_least(_severity(each.result), block_on)]
        if names:
            what = f"{count(len(names), 'result')} of {tool} that could block went unchecked"
            yield f"{what}, {fate.value}: {some_of(list(dict.fromkeys(names)))}. {remedy}"
