"""JSON, YAML and TOML that does not parse."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping

import tomli
import yaml
from pathspec import GitIgnoreSpec

from bot.repo.languages import suffix_of
from bot.review.diagnostic import Diagnostic

_ALLOWS_COMMENTS = GitIgnoreSpec.from_lines(
    """
    tsconfig*.json jsconfig*.json .vscode/ .zed/ .devcontainer/ *devcontainer.json .*rc.json appsettings*.json
    launchSettings.json deno.json turbo.json biome.json tslint.json typedoc.json api-extractor*.json rush.json
    nx.json pyrightconfig.json renovate.json cspell.json language-configuration.json
    """.split()
)
_TEMPLATE = re.compile(rb"(?<!\$)\{\{|\{%|<%")
_MAX_NESTING = 200


def _json(content: bytes) -> tuple[int, str] | None:
    try:
        json.loads(content.decode("utf-8-sig", "replace"), parse_int=str)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _yaml(content: bytes) -> tuple[int, str] | None:
    try:
        # Only parsed, never built: an application's own tags are fine, and aliases are not expanded.
        deque(_shallow(yaml.parse(content.decode("utf-8-sig", "replace"), yaml.CSafeLoader)), maxlen=0)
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


def _toml(content: bytes) -> tuple[int, str] | None:
    if re.search(rb"(?m)^(?:[^.=\n]{0,200}\.){%d}" % _MAX_NESTING, content):
        return None  # The parser's memory grows with the square of a key's depth.
    try:
        tomli.loads(content.decode("utf-8-sig", "replace"))
    except tomli.TOMLDecodeError as error:
        return error.lineno, error.msg
    return None


_PARSERS: dict[str, tuple[str, Callable[[bytes], tuple[int, str] | None]]] = {
    "json": ("JSON", _json),
    "yml": ("YAML", _yaml),
    "yaml": ("YAML", _yaml),
    "toml": ("TOML", _toml),
}


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    for path, content in files.items():
        if suffix_of(path) not in _PARSERS or (suffix_of(path) == "json" and _ALLOWS_COMMENTS.match_file(path)):
            continue
        language, parse = _PARSERS[suffix_of(path)]
        try:
            failure = parse(content)
        except (RecursionError, ValueError):
            continue  # Too deep, or a number too long, for our parser, which does not make it wrong.
        if failure and not _is_template(content):
            yield Diagnostic(
                path,
                failure[0],
                kind="syntax",
                severity="high",
                title=f"Invalid {language}: the file does not parse",
                explanation=f"A {language} parser stops here: {failure[1]}. Whatever loads this file will fail.",
                recommendation="Fix the syntax at or just before this line.",
                breaks_parsing=True,
            )


def _is_template(content: bytes) -> bool:
    """Helm, Jinja and ERB files are not meant to parse until they are filled in. Marks inside quotes do not count."""
    unquoted = re.sub(rb""""[^"\n]*"|'[^'\n]*'""", b"", content)
    return bool(_TEMPLATE.search(unquoted))
