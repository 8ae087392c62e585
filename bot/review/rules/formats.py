"""Lists the kinds of rule file, and reads from each what it says and which files it says it about."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from bot.data import Json, from_json
from bot.review.rules.scope import split_globs
from bot.spec.document import read_document
from bot.spec.faults import Invalid

FOLDER = ".dagflow/rules/"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)
_ON_REQUEST = "set to apply only on request"


class Unusable(Exception):
    """A file gives no rules. The message says why."""


@dataclass(frozen=True)
class Document:
    """Markdown, which may import other files."""

    text: str
    globs: Sequence[str] = ()


@dataclass(frozen=True)
class Instruction:
    """One string in a settings file."""

    text: str
    globs: Sequence[str] = ()
    id: str = ""


@dataclass(frozen=True)
class Reference:
    """Names one more rule file, from the folder that the settings govern."""

    path: str
    globs: Sequence[str] = ()


@dataclass(frozen=True)
class Guidelines:
    """Names more rule files by a glob. Without `globs`, each applies to its own folder."""

    pattern: str
    globs: Sequence[str] = ()


@dataclass(frozen=True)
class Disabled:
    """Turns off the instruction with this id."""

    id: str


Entry: TypeAlias = Document | Instruction | Reference | Guidelines | Disabled
Reader: TypeAlias = Callable[[str], Iterator[Entry]]


def _front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """Returns each field's values, and the text after them. No YAML parser would do: `globs: *.ts` is not YAML."""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    fields = {}
    for key, value in _FIELD.findall(front[1]):
        value = re.sub(r"(?m)(^|[ \t])#.*|^[ \t]*- |\A[ \t]*[|>][+-]?$", "", value).strip()
        if value.startswith("[") and value.endswith("]"):
            value = value[1:-1]
        fields[key] = [] if value in ("null", "~") else split_globs(value)
    return (fields, text[front.end() :]) if fields or not front[1].strip() else ({}, text)


def whole(text: str) -> Iterator[Entry]:
    yield Document(_front_matter(text)[1])


def with_paths(text: str) -> Iterator[Entry]:
    fields, body = _front_matter(text)
    yield Document(body, fields.get("paths") or fields.get("globs") or fields.get("applyTo") or ())


def _cursor(text: str) -> Iterator[Entry]:
    fields, body = _front_matter(text)
    if [value.lower() for value in fields.get("alwaysApply", [])] == ["true"]:
        yield Document(body)
    elif fields.get("globs") or fields.get("description") or not fields:
        yield Document(body, fields.get("globs", ()))
    else:
        raise Unusable(_ON_REQUEST)


def _copilot(text: str) -> Iterator[Entry]:
    fields, body = _front_matter(text)
    if "code-review" in fields.get("excludeAgent", []):
        return
    if not fields.get("applyTo"):
        raise Unusable(f"{_ON_REQUEST}, with no 'applyTo'")
    yield Document(body, fields["applyTo"])


def _greptile(text: str) -> Iterator[Entry]:
    try:
        settings = from_json(text)
    except ValueError as error:
        raise Unusable(f"not valid JSON ({error})") from error
    yield from map(Instruction, _strings(_at(settings, "instructions")))
    yield from map(Disabled, _strings(_at(settings, "disabledRules")))
    for holder in (settings, _at(settings, "customContext")):
        for rule in [*_listed(_at(holder, "rules")), *_listed(_at(holder, "other"))]:
            if _at(rule, "enabled") is not False:
                for said in _strings(_at(rule, "rule") or _at(rule, "content") or rule):
                    yield Instruction(said, _globs(_at(rule, "scope")), "".join(_strings(_at(rule, "id"))))
        for file in _listed(_at(holder, "files")):
            for path in _strings(_at(file, "path") or file):
                scope = _globs(_at(file, "scope"))
                yield from (Instruction(f"{path}: {said}", scope) for said in _strings(_at(file, "description")))
                yield Reference(path, scope)


def _coderabbit(text: str) -> Iterator[Entry]:
    try:
        settings = read_document("", text.encode()).data
    except Invalid as error:
        raise Unusable(f"line {error.faults[0].line}: {error.faults[0].message.removesuffix('.')}") from error
    for rule in _listed(_at(settings, "reviews", "path_instructions")):
        yield from (Instruction(said, _globs(_at(rule, "path"))) for said in _strings(_at(rule, "instructions")))
    guidelines = _at(settings, "knowledge_base", "code_guidelines")
    if _at(guidelines, "enabled") is not False:
        for named in _listed(_at(guidelines, "filePatterns")):
            yield from (
                Guidelines(glob, _globs(_at(named, "applyTo"))) for glob in _globs(_at(named, "files") or named)
            )


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _strings(value: Json) -> list[str]:
    return [each.strip() for each in _listed(value) if isinstance(each, str) and each.strip()]


def _globs(value: Json) -> list[str]:
    return [glob for each in _strings(value) for glob in split_globs(each)]


class Format(NamedTuple):
    place: str
    """A file's path from the folder that it governs. With `suffixes`, it is a folder of such files."""
    read: Reader
    suffixes: tuple[str, ...] = ()
    is_guide: bool = False
    """Whether it is written for coding agents in general, so that parts of it may be left out."""
    root_only: bool = False
    replaced_by: str = ""

    def names(self, path: str) -> bool:
        start = "" if self.root_only else "(.*/)?"
        is_there = re.fullmatch(start + re.escape(self.place) + ("/.+" if self.suffixes else ""), path)
        return bool(is_there) and path.endswith(self.suffixes or "")


# What comes first is the last to be cut.
FORMATS = (
    Format(posixpath.dirname(FOLDER), with_paths, (".md",), root_only=True),
    Format("REVIEW.md", whole),
    Format(".cursor/BUGBOT.md", whole),
    Format(".greptile/config.json", _greptile),
    Format(".greptile/rules.md", whole),
    Format("greptile.json", _greptile, replaced_by=".greptile"),
    Format(".coderabbit.yaml", _coderabbit, root_only=True),
    Format(".coderabbit.yml", _coderabbit, root_only=True, replaced_by=".coderabbit.yaml"),
    Format(".github/instructions", _copilot, (".instructions.md",), is_guide=True, root_only=True),
    Format(".github/copilot-instructions.md", whole, is_guide=True, root_only=True),
    Format("AGENTS.md", whole, is_guide=True),
    Format("CLAUDE.md", whole, is_guide=True),
    Format(".claude/CLAUDE.md", whole, is_guide=True),
    Format(".claude/rules", with_paths, (".md",), is_guide=True),
    Format(".cursor/rules", _cursor, (".mdc", ".md"), is_guide=True),
    Format(".cursorrules", whole, is_guide=True),
    Format(".greptile/files.json", _greptile),
)


def is_rule_file(path: str) -> bool:
    """Says whether a path is a rule file by its name. Imported and linked files can have any name."""
    return any(kind.names(path) for kind in FORMATS)
