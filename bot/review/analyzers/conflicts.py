"""Finds merge conflict markers on added lines, in every changed text file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgRoot

from bot.code.languages import grammar_of, is_prose, suffix_of
from bot.code.outline import MAX_PARSED_CHARS
from bot.git.tree import MAX_FILE_BYTES
from bot.review.analyzers import syntax
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection, doubt_from_history, doubt_from_path
from bot.review.claims.grounding import source_of
from bot.review.findings import Evidence

MAX_BYTES = 100_000_000
_MARKER = re.compile(rb"(<{7}|>{7}) \S")
_ANY_MARKER = re.compile(rb"(<{7}|>{7}|\|{7}|={7})(\s|$)")
_STAND_IN = "dagflowconflictmarker"


@dataclass
class _Conflict:
    markers: list[int]
    """The line numbers of its markers, in order. A closing marker with no opening one is a conflict by itself."""
    is_fenced: bool
    is_closed: bool = False


def find(inspection: Inspection) -> Iterator[Diagnostic]:
    head = inspection.change.head
    entries = inspection.head_files.values()
    too_large = (entry.path for entry in entries if head.size(entry) > MAX_BYTES)
    inspection.leave_out(too_large, "The search for conflict markers skips files over 100 MB, and skipped")
    for entry in entries:
        content = inspection.text(head, entry, MAX_BYTES)
        if content is None:
            inspection.unchecked.add(entry.path)
        elif _has_a_marker(content) and (diagnostic := _first_in(inspection, entry.path, content)):
            yield diagnostic


def _has_a_marker(content: bytes) -> bool:
    return any(content.startswith(mark) or b"\n" + mark in content for mark in (b"<<<<<<< ", b">>>>>>> "))


def _first_in(inspection: Inspection, path: str, content: bytes) -> Diagnostic | None:
    lines, added = content.split(b"\n"), inspection.added_lines(path)
    new = (found for found in _conflicts(lines, suffix_of(path) in ("md", "mdx")) if found.markers[0] in added)
    # In a code block, a wholly new conflict is an example. If one side was there before, a merge wrote it.
    conflict = next((found for found in new if not found.is_fenced or _keeps_a_side(found, lines, added)), None)
    if not conflict:
        return None
    line = conflict.markers[0]
    is_text = _is_in_text(path, lines, line)
    # For a file that may not be shown, quote only the marker itself.
    marker = Evidence(path=path, line=line, quote=lines[line - 1][:7].decode())
    return Diagnostic(
        path,
        line,
        kind="conflict",
        severity="high",
        title="Unresolved merge conflict marker",
        explanation="A conflict marker from a merge or a rebase was left in the file.",
        recommendation="Resolve the conflict and delete the marker lines.",
        breaks_parsing=is_text is False,
        doubt=_doubt(inspection, path, conflict, is_text, is_merged=_keeps_a_side(conflict, lines, added)),
        question="Check whether the file shows a conflict on purpose, as an example or as the input of a test.",
        evidence=() if source_of(inspection.change, path) else (marker,),
    )


def _conflicts(lines: list[bytes], has_fences: bool) -> Iterator[_Conflict]:
    fenced, current = False, None
    for number, line in enumerate(lines, 1):
        fenced ^= has_fences and line.lstrip().startswith((b"```", b"~~~"))
        if current and line.startswith(b"<") and _MARKER.match(line):
            yield current
            current = None
        if current and _ANY_MARKER.match(line):
            current.markers.append(number)
            if line.startswith(b">"):
                current.is_closed = True
                yield current
                current = None
        elif _MARKER.match(line):
            if line.startswith(b"<"):
                current = _Conflict([number], fenced)
            else:
                yield _Conflict([number], fenced)
    if current:
        yield current


def _keeps_a_side(conflict: _Conflict, lines: list[bytes], added: set[int]) -> bool:
    """Says whether the markers enclose text that base has at that place, as they do when git writes them."""
    inside = range(conflict.markers[0] + 1, conflict.markers[-1])
    return conflict.is_closed and any(line not in added and re.search(rb"\w", lines[line - 1]) for line in inside)


def _is_in_text(path: str, lines: list[bytes], line: int) -> bool | None:
    """Says whether the marker is inside a string, a comment or similar text. Returns None if no parser can tell."""
    if syntax.has_a_parser(path):
        return syntax.parses(path, b"\n".join(lines)) if sum(map(len, lines)) <= MAX_FILE_BYTES else None
    if not (grammar := grammar_of(path)) or sum(map(len, lines)) > MAX_PARSED_CHARS:
        return None
    # A plain word in the marker's place is a token of its own in code, and part of a longer token in text.
    plain = [b"" if _ANY_MARKER.match(text) else text for text in lines]
    plain[line - 1] = f" {_STAND_IN} ;".encode()
    root = SgRoot(b"\n".join(plain).decode(errors="replace"), grammar.name).root()
    return root.find(regex=f"^{_STAND_IN}$") is None


def _doubt(inspection: Inspection, path: str, conflict: _Conflict, is_text: bool | None, *, is_merged: bool) -> str:
    change, file = inspection.change, inspection.change.files[path]
    if reason := doubt_from_history(file):
        return reason
    before = inspection.text(change.base, file.old, MAX_BYTES)
    if before is None or _has_a_marker(before):
        return "The file did not pass this check at base either."
    if reason := doubt_from_path(path):
        return reason
    if is_text or conflict.is_fenced:
        return "The marker stands inside a string, a comment or a code block."
    discovery = inspection.context.discovery
    is_large = file.new is not None and change.head.size(file.new) > MAX_FILE_BYTES
    # Lock files, generated files and bulk data are left to parsers alone. Nobody writes an example into them.
    is_left_to_parsers = suffix_of(path) == "lock" or (path in discovery.left_out and discovery.is_analyzable(path))
    is_written_by_a_tool = is_left_to_parsers or (is_large and conflict.is_closed)
    if is_text is False or is_merged or (is_written_by_a_tool and not is_prose(path)):
        return ""
    return "No side of the conflict is text that base has, so a merge may not have written it."
