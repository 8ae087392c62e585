"""Finds JSON, YAML and TOML that does not parse, and tells a slip from another dialect or a template."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import tomli
import yaml

from bot.repo.languages import suffix_of
from bot.review.analyzers.placeholders import as_template, doubt_about_line
from bot.review.diagnostic import Diagnostic

_JSON_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?)|(?P<comment>(?://|\#)[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<loose>'(?:[^'\\\n]++|\\.)*+'|(?<![\w$])[A-Za-z_$][\w$]*+(?=\s*:))""",
    re.DOTALL,
)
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
    """libyaml's time grows with the square of the nesting."""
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
        return None  # Too deep, or a number too long, for our parser, which does not make it wrong.


def _diagnose(path: str, text: str) -> Diagnostic | None:
    if not (failure := _failure(path, text)):
        return None
    language, strict = _PARSERS[suffix_of(path)][0], text
    if language == "JSON":
        strict, has_comments = _as_strict_json(text)
        if not text.strip():
            return replace(_invalid(path, language, failure), doubt="The file is empty.", is_deliberate=True)
        if _is_json_lines(path, text):
            doubt = "Each line parses by itself, so it may be read line by line."
            return replace(_invalid(path, language, failure), kind="lines", doubt=doubt, is_deliberate=True)
        if not (real := _failure(path, strict)):
            doubt = "It parses if comments, trailing commas and the like are allowed, as in JSONC and JSON5."
            lenient = replace(_invalid(path, language, failure), kind="lenient", breaks_parsing=False)
            return replace(lenient, doubt=doubt, is_deliberate=has_comments)
        failure = real
    invalid = _invalid(path, language, failure)
    template = as_template(invalid, strict, lambda filled: not _failure(path, filled))
    return template or replace(invalid, doubt=doubt_about_line(strict, failure[0]))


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


def _is_json_lines(path: str, text: str) -> bool:
    return not any(_failure(path, line) for line in text.split("\n") if line.strip())


def _as_strict_json(text: str) -> tuple[str, bool]:
    """Rewrites what lenient JSON parsers allow, and keeps the line numbers. Also says whether there were comments."""
    kinds = set()

    def strict(token: re.Match[str]) -> str:
        kinds.add(token.lastgroup)
        if token.lastgroup == "string":
            # A string's content cannot be mistaken for a trailing comma or a placeholder once it is gone.
            return token[0] if _json(token[0]) else '""'
        return '""' * (token.lastgroup == "loose") + "\n" * token[0].count("\n")

    return re.sub(r",(?=\s*[\]}])", "", _JSON_TOKEN.sub(strict, text)), "comment" in kinds
