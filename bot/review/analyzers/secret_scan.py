"""Reports each secret that the change commits, and never shows its value. The finding's id comes from the secret."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.code.languages import suffix_of
from bot.credentials import MASK
from bot.credentials.scanning import Secret, secrets_in
from bot.data import count, digest
from bot.git.change import Change
from bot.git.repository import GitError
from bot.git.tree import TreeEntry, Unreadable
from bot.review.context import ReviewContext
from bot.review.findings import Analysis, Earlier, Evidence, Finding, Verification

SOURCE = "analyzer:credentials"
MAX_FILE_BYTES = 100 * 2**20
"""GitHub accepts no larger file."""
MAX_TOTAL_BYTES = 500 * 2**20
MAX_LISTED = 100
"""Secrets beyond this number share one finding."""
_KEY_STORES = ("p12", "pfx", "jks", "keystore", "kdbx")
_NAMED_BY_ITS_LINE = "This has the form of a real token or private key. Whoever reads the history can use it."
"""The explanation of older findings, whose id came from their line and not their secret. They keep both."""


class _Place(NamedTuple):
    path: str
    secret: Secret


def find_secrets(context: ReviewContext, taken: set[str]) -> Analysis:
    """Finds the secrets that the change commits. `taken` are the ids that other findings have."""
    change, analysis = context.change, Analysis(findings=[])
    earlier = [item for item in context.external.earlier if item.finding.source == SOURCE]
    added = _added_secrets(change, analysis)
    inherited = _inherited_ids(change, earlier) if added else {}
    ids = {value: inherited.get(value) or _id_of(value, taken) for value in added}
    dismissed = {item.finding.id for item in earlier if item.dismissed}
    undecided = [value for value in added if ids[value] not in dismissed]
    unlisted = dict.fromkeys(sorted(undecided, key=lambda value: not added[value][0].secret.is_sure)[MAX_LISTED:])
    for value, places in added.items():
        if value not in unlisted:
            explanation = _NAMED_BY_ITS_LINE if value in inherited else _explanation(places[0].secret)
            analysis.findings.append(_finding(context, ids[value], places, "A credential is committed", explanation))
    if unlisted:
        places = [added[value][0] for value in unlisted]
        title = f"The change commits {count(len(places), 'more credential')}"
        explanation = "There are too many to list. Remove or dismiss the others, and these are listed next."
        analysis.findings.append(_finding(context, _id_of(sorted(unlisted), taken), places, title, explanation))
        analysis.unchecked.update(place.path for value in unlisted for place in added[value])
    return analysis


def _added_secrets(change: Change, analysis: Analysis) -> dict[str, list[_Place]]:
    """Returns the places of each secret that no changed file had at base, the most certain place first."""
    found: dict[str, list[_Place]] = {}
    edited = [file for file in change.files.values() if file.new and (not file.old or file.old.sha != file.new.sha)]
    for path, secrets in _scanned(change, [file.new for file in edited if file.new], analysis):
        for secret in secrets:
            found.setdefault(secret.value, []).append(_Place(path, secret))
    holders = {place.path for places in found.values() for place in places}
    # Most secrets of a changed file were in that file before, so the other files seldom need to be read.
    for is_holder in (True, False):
        before = [file.old for path, file in change.files.items() if file.old and (path in holders) == is_holder]
        for _, secrets in _scanned(change, before if found else [], Analysis(findings=[])):
            for secret in secrets:
                found.pop(secret.value, None)
    return {value: sorted(places, key=lambda place: not place.secret.is_sure) for value, places in found.items()}


def _scanned(
    change: Change, entries: Sequence[TreeEntry], analysis: Analysis
) -> Iterator[tuple[str, Iterator[Secret]]]:
    """Scans the smallest files first, and records in `analysis` those that it cannot scan."""
    total = 0
    for entry in sorted((entry for entry in entries if entry.is_file), key=change.head.size):
        total += (size := change.head.size(entry))
        cause = None
        if size > MAX_FILE_BYTES or total > MAX_TOTAL_BYTES:
            cause = "it is over 100 MB" if size > MAX_FILE_BYTES else "the change is over 500 MB"
        else:
            try:
                yield entry.path, secrets_in(entry.path, change.content(entry))
            except Unreadable:
                cause = "it changed during the review"
        if suffix_of(entry.path) in _KEY_STORES:
            cause = "it is a key store, which may hold a private key"
        if cause:
            analysis.unchecked.add(entry.path)
            analysis.notes.append(f"{entry.path} was not scanned for secrets: {cause}.")


def _id_of(value: str | list[str], taken: set[str]) -> str:
    name = digest(SOURCE, value)[:8]
    while name in taken:
        name = digest(name)[:8]
    return name


def _inherited_ids(change: Change, earlier: Sequence[Earlier]) -> Mapping[str, str]:
    """Maps a secret to the id of an older finding that was named by its line, if only that secret was there."""
    known, inherited = {item.finding.id for item in earlier}, {}
    for item in earlier:
        if item.finding.explanation == _NAMED_BY_ITS_LINE and item.sha and not item.fixed:
            values = {value for value in _values_at(change, item) if _id_of(value, set()) not in known}
            if len(values) == 1:
                inherited[values.pop()] = item.finding.id
    return inherited


def _values_at(change: Change, earlier: Earlier) -> list[str]:
    """Returns the secrets on a finding's line in its own commit, or none if the repository lacks that commit."""
    path, line = earlier.finding.path, earlier.finding.start_line
    with suppress(GitError, Unreadable):
        content = change.at(earlier.sha).head.raw(path) or b""
        return [secret.value for secret in secrets_in(path, content) if secret.line == line]
    return []


def _explanation(secret: Secret) -> str:
    if secret.is_sure:
        return f"This is {secret.kind}. Whoever reads the history can use it."
    return (
        f"This looks like {secret.kind}. If it is real, whoever reads the history can use it. "
        "It may also be made up or meant to be public, so it does not block."
    )


def _finding(context: ReviewContext, name: str, places: Sequence[_Place], title: str, explanation: str) -> Finding:
    path, secret = places[0]
    return Finding(
        id=name,
        source=SOURCE,
        path=path,
        start_line=secret.line,
        end_line=secret.line,
        severity="critical" if secret.is_sure else "medium",
        category="security",
        title=title,
        explanation=explanation,
        evidence=[Evidence(path=at.path, line=at.secret.line, quote=_quote(context, at)) for at in places[:8]],
        recommendation="Revoke it, since deleting the line leaves it in the history. Keep the next in the environment.",
        verification=Verification(status="verified", reason="The scan finds this at head, and not at base.", by=SOURCE),
    )


def _quote(context: ReviewContext, place: _Place) -> str:
    """Returns the masked line if reviewers see it too, and otherwise only the mask."""
    if place.path in context.discovery.reviewable:
        with suppress(Unreadable):
            line = "".join(context.change.head.source(place.path).between(place.secret.line, place.secret.line))
            if len(line) <= 300 and MASK in line and place.secret.value not in line:
                return line
    return MASK
