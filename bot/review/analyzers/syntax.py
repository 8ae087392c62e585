"""Finds JSON, YAML and TOML files that do not parse, and tells mistakes from other dialects and templates."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import tomli
import yaml

from bot.code.languages import suffix_of
from bot.git.tree import MAX_FILE_BYTES
from bot.review.analyzers import placeholders
from bot.review.analyzers.comparison import new_problems
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection

_JSON_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?)|(?P<comment>(?://|\#(?!\{))[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<loose>'(?:[^'\\\n]++|\\.)*+'?|(?<![\w$])[A-Za-z_$][\w$]*+(?=\s*:))"""
    r"""|(?P<number>(?<![\w.+-])(?:[+-]?0[xX][0-9a-fA-F]++|\+[\d.]++|-?\.\d++|-?\d++\.(?!\d)))""",
    re.DOTALL,
)
_YAML_MISTAKES = re.compile(
    r"not allowed in this context|expected (key|'|<document start>)|end of stream|start any token|violates indentation"
    r"|unknown escape"
)
"""Matches errors that every YAML parser reports. On other points, such as anchor names, libyaml is stricter."""
_NOT_BLANK = re.compile(r"\S")
_MAX_NESTING = 200


def _json(text: str) -> tuple[int, str] | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _yaml(text: str) -> tuple[int, str] | None:
    try:
        # Only parsed, never built: an application's own tags are fine, and aliases are not expanded.
        deque(_shallow(yaml.parse(text, yaml.CSafeLoader)), maxlen=0)
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or "bad syntax"
    except yaml.reader.ReaderError as error:
        return 1, error.reason
    return None


def _shallow(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    """Stops at deep nesting, because libyaml's time grows with the square of the depth."""
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_NESTING:
            return
        yield event


def _toml(text: str) -> tuple[int, str] | None:
    if re.search(rf"(?m)^(?:[^.=\n]{{0,200}}\.){{{_MAX_NESTING}}}", text):
        return None  # The parser's memory grows with the square of a key's depth.
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        return error.lineno, error.msg
    return None


_PARSERS: dict[str, tuple[str, Callable[[str], tuple[int, str] | None]]] = {
    "json": ("JSON", _json),
    "yml": ("YAML", _yaml),
    "yaml": ("YAML", _yaml),
    "toml": ("TOML", _toml),
}


def find(inspection: Inspection) -> Iterator[Diagnostic]:
    head, discovery = inspection.change.head, inspection.context.discovery
    paths = (path for path, entry in inspection.head_files.items() if head.size(entry) > MAX_FILE_BYTES)
    too_large = (path for path in paths if has_a_parser(path) and discovery.is_analyzable(path))
    inspection.leave_out(too_large, "The syntax check skips files over 2 MB, and skipped")
    return new_problems(inspection, check, placeholders.doubt)


def has_a_parser(path: str) -> bool:
    return suffix_of(path) in _PARSERS


def parses(path: str, content: bytes) -> bool:
    return not _failure(path, _decoded(content))


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    for path, content in files.items():
        if has_a_parser(path) and (diagnostic := _diagnose(path, _decoded(content))):
            yield diagnostic


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _failure(path: str, text: str) -> tuple[int, str] | None:
    try:
        return _PARSERS[suffix_of(path)][1](text)
    except (RecursionError, ValueError):
        return None  # The nesting is too deep or a number too long for our parser, but the file may be valid.


def _diagnose(path: str, text: str) -> Diagnostic | None:
    if not (failure := _failure(path, text)):
        return None
    language, doubt = _PARSERS[suffix_of(path)][0], ""
    if language == "JSON":
        strict, has_comments = _as_strict_json(text)
        invalid = _invalid(path, language, failure)
        if not strict.strip():
            return replace(invalid, doubt="The file holds no value.", is_deliberate=True)
        if not (real := _failure(path, strict)):
            doubt = "It parses if comments, trailing commas and the like are allowed, as in JSONC and JSON5."
            return replace(invalid, kind="lenient", breaks_parsing=False, doubt=doubt, is_deliberate=has_comments)
        if _is_a_sequence(strict):
            doubt = "It holds several values, so it may be read as JSON Lines."
            is_by_line = not any(_failure(path, line) for line in text.split("\n") if line.strip())
            return replace(invalid, kind="lines", doubt=doubt, is_deliberate=is_by_line)
        # An unclosed string runs on to the next quote, so in that case the first error is more accurate.
        failure = failure if failure[1].startswith("Invalid control") else real
        if not strict.lstrip().startswith(("{", "[", '"')):
            doubt = "The file does not start as JSON does, so it may be in another format."
    elif language == "YAML" and not _YAML_MISTAKES.search(failure[1]):
        doubt = "Other YAML parsers may allow this."
    invalid = replace(_invalid(path, language, failure), doubt=doubt)

    def parses_leniently(filled: str) -> bool:
        return not _failure(path, _as_strict_json(filled)[0] if language == "JSON" else filled)

    return placeholders.as_template(invalid, text, parses_leniently) or invalid


def _invalid(path: str, language: str, failure: tuple[int, str]) -> Diagnostic:
    return Diagnostic(
        path,
        failure[0],
        kind="syntax",
        severity="high",
        title=f"Invalid {language}: the file does not parse",
        explanation=f"A {language} parser stops here: {failure[1]}. Whatever loads this file as {language} will fail.",
        recommendation="Fix the syntax at or just before this line.",
        breaks_parsing=True,
    )


def _is_a_sequence(text: str) -> bool:
    """Says whether the text is nothing but JSON values, one after another."""
    decoder, end = json.JSONDecoder(parse_int=str), 0
    try:
        while start := _NOT_BLANK.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except (RecursionError, ValueError):
        return False
    return True


def _as_strict_json(text: str) -> tuple[str, bool]:
    """Rewrites what lenient JSON parsers allow, and keeps the line numbers. Also says whether there were comments."""
    kinds = set()

    def strict(token: re.Match[str]) -> str:
        kinds.add(token.lastgroup)
        breaks = "\n" * token[0].count("\n")
        if token.lastgroup == "string":
            # A string's content cannot be mistaken for a trailing comma or a placeholder once it is gone.
            return token[0] if _json(re.sub(r"\\?\r?\n|\t", " ", token[0])) else f'""{breaks}'
        return {"loose": '""', "number": "0"}.get(token.lastgroup or "", "") + breaks

    return re.sub(r",(?=\s*[\]}])", "", _JSON_TOKEN.sub(strict, text)), "comment" in kinds
