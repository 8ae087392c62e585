"""Finds what relates to a part of a change in either direction: callers, callees and other users of a key.

An earlier reading or verdict is reused only while the digest of these relations stays the same. A relation that is
added, edited or taken back changes the digest, so no earlier round has to be known.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice

from bot.data import digest
from bot.repo.declarations import declared_on
from bot.repo.index import MAX_FILE_BYTES
from bot.repo.languages import grammar_of, is_code, is_comment, is_prose
from bot.repo.patch import Row
from bot.repo.source import Source
from bot.review.atlas import Atlas
from bot.review.findings import Claim
from bot.review.grounding import source_of
from bot.review.leads import CALLED, LITERAL, names_in
from bot.review.subject import Subject, unnumbered

COMMON_KEY_FILES = 8
"""A key in more files of the change than this, such as `"name"`, does not relate them to each other."""
COMMON_NAME_FILES = 20
"""A name in more files of the repository than this counts only in those that can plainly see its definition."""
MAX_USER_FILES = 200
_CONTEXT_LINES = 2
_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_SET_ATTRIBUTE = re.compile(r"\.(\w+) *=(?!=)")
_CONSTRUCTORS = ("constructor", "initialize")


@dataclass(frozen=True)
class Edit:
    """The changed lines of one function, or of one paragraph outside any function."""

    path: str
    lines: range
    """At head."""
    digest: str
    defines: frozenset[str]
    """The functions, types and constants that it changes."""
    keys: frozenset[str]
    """The words in its strings, the attributes that it sets and, in a data file, its keys."""
    mentions: frozenset[str]


def edits_in(path: str, rows: Sequence[Row], source: Source | None) -> list[Edit]:
    """Cuts a patch into edits. Comments and prose relate to nothing."""
    if is_prose(path):
        return []
    groups = ([row for row in group if not is_comment(row.text)] for group in _grouped(rows, source))
    return [_edit(path, group, source) for group in groups if any(row.changed for row in group)]


def _grouped(rows: Sequence[Row], source: Source | None) -> Iterator[list[Row]]:
    paragraph = 0

    def place(row: Row) -> object:
        nonlocal paragraph
        paragraph += row.sign == "…" or not row.text.strip()
        return (source and source.functions_at(row.counts_for)[-1:]) or paragraph

    return ([row for row in group if row.text.strip()] for _, group in groupby(rows, key=place))


def _edit(path: str, rows: Sequence[Row], source: Source | None) -> Edit:
    changed = [row for row in rows if row.changed]
    text, context = "\n".join(row.text for row in changed), "\n".join(row.text for row in rows if not row.changed)
    defines = {name for row in (changed[0], changed[-1]) for name in _holders(source, row.counts_for)}
    for row in changed:
        is_local = source and any(each.start < row.at for each in source.functions_at(row.counts_for))
        defines.update([] if is_local else filter(None, [declared_on(row.text)]))
    keys = f"{_strings(text)} {' '.join(_SET_ATTRIBUTE.findall(text))}" if grammar_of(path) else text
    used = " ".join([_strings(context), *CALLED.findall(context), *_CONSTANT.findall(context)])
    return Edit(
        path,
        range(rows[0].at, rows[-1].at + 1),
        digest(path, unnumbered(changed), sorted(defines)),
        defines=frozenset(names_in(" ".join(defines))),
        keys=frozenset(names_in(keys)),
        mentions=frozenset(names_in(f"{text} {used if is_code(path) else ''}")),
    )


def _holders(source: Source | None, line: int) -> list[str]:
    """Gives the name of the definition around a line. A method that is called without its name stands for its type."""
    names = [each.name for each in source.definitions_at(line) if each.name] if source else []
    is_implicit = bool(names) and (names[-1].startswith("__") or names[-1] in _CONSTRUCTORS)
    return names[-2:-1] if is_implicit else names[-1:]


def _strings(text: str) -> str:
    return " ".join(string for _, string in LITERAL.findall(text))


class Relations:
    def __init__(self, subject: Subject, atlas: Atlas) -> None:
        self._subject, self._atlas = subject, atlas
        self._edits = {
            path: edits_in(path, subject.patch(path), subject.change.head.source(path) if file.new else None)
            for path, file in subject.discovery.reviewable.items()
        }
        self._mentioning: dict[str, list[Edit]] = defaultdict(list)
        self._offering: dict[str, list[Edit]] = defaultdict(list)
        every = [edit for own in self._edits.values() for edit in own]
        for edit in every:
            for name in edit.mentions:
                self._mentioning[name].append(edit)
        self._common = {
            name for name, edits in self._mentioning.items() if len({each.path for each in edits}) > COMMON_KEY_FILES
        }
        for edit in every:
            for name in self._offered_by(edit):
                self._offering[name].append(edit)

    def edits_of(self, path: str, rows: Sequence[Row]) -> list[Edit]:
        """Gives the edits that some rows of a file's patch are part of."""
        first, last = (rows[0].at, rows[-1].at) if rows else (0, -1)
        return [edit for edit in self._edits.get(path, []) if edit.lines.start <= last and first < edit.lines.stop]

    def related_to(self, edits: Iterable[Edit]) -> set[Edit]:
        """Gives the edits of the change that use what these define, or that define what these use."""
        related: set[Edit] = set()
        for edit in edits:
            related.update(other for name in self._offered_by(edit) for other in self._mentioning.get(name, ()))
            related.update(other for name in edit.mentions for other in self._offering.get(name, ()))
        return related

    def digest_of(self, edits: Sequence[Edit]) -> str:
        """Covers the related edits, and the lines anywhere at head that use what these edits define."""
        users = {self._users.get((edit.path, name), "") for edit in edits for name in edit.defines | edit.keys}
        return digest(sorted(each.digest for each in self.related_to(edits)), sorted(users - {""}))[:16]

    def digest_around(self, claim: Claim) -> str:
        """Like `digest_of`, for the code that a claim quotes."""
        quoted = []
        for quote in claim.evidence:
            source = source_of(self._subject.change, quote.path, "head") if quote.side == "head" else None
            rows = [Row("+", quote.line, line, quote.line) for line in quote.quote.split("\n")]
            quoted += edits_in(quote.path, rows, source)
        return self.digest_of(quoted)

    def _offered_by(self, edit: Edit) -> frozenset[str]:
        return edit.defines | (edit.keys - self._common)

    @cached_property
    def _users(self) -> dict[tuple[str, str], str]:
        """For each changed file and each name that it defines: a digest of the lines that use the name."""
        wanted: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        for path, edits in self._edits.items():
            defined = {name for edit in edits for name in edit.defines}
            for name in defined.union(*(edit.keys for edit in edits)):
                files = self._atlas.files_naming(name)
                is_common = len(files) > COMMON_NAME_FILES
                for user in files[:MAX_USER_FILES] if name in defined or not is_common else ():
                    wanted[user].append((path, name, is_common))
        uses: dict[tuple[str, str], list[bytes]] = defaultdict(list)
        for user, content in self._subject.change.head.stream(sorted(wanted), MAX_FILE_BYTES):
            for path, name, is_common in wanted[user]:
                if not is_common or _can_see(user, content, path):
                    uses[path, name] += islice(_uses(content, name), 50)
        return {key: digest(b"\n".join(lines).hex()) for key, lines in uses.items() if lines}


def _can_see(user: str, content: bytes, path: str) -> bool:
    """Says whether a file is beside another, or names its module or its folder."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    module = posixpath.basename(folder) if name in ("__init__", "index", "mod") or path.endswith(".go") else name
    return posixpath.dirname(user) == folder or module.encode() in content


def _uses(content: bytes, name: str) -> Iterator[bytes]:
    """Gives each line that holds the name as a word, with the lines around it in the same indented block."""
    word = name.encode()
    at = content.find(word)
    while at >= 0:
        start, stop = content.rfind(b"\n", 0, at) + 1, at + len(word)
        if not (_is_in_a_word(content[at - 1 : at]) or _is_in_a_word(content[stop : stop + 1])):
            line, *after = content[start : stop + 500].split(b"\n", _CONTEXT_LINES + 1)[: _CONTEXT_LINES + 1]
            before = content[max(start - 500, 0) : start].rsplit(b"\n", _CONTEXT_LINES + 1)[-_CONTEXT_LINES - 1 :]
            near = [each for each in (*before, *after) if each[:1].isspace()] if line[:1].isspace() else []
            yield b"\n".join([line, *near])
        at = content.find(word, stop)


def _is_in_a_word(byte: bytes) -> bool:
    return byte.isalnum() or byte == b"_"
