"""Finds the values that a file assigns to names such as `password`, with the best parser for its format."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence

from bot.code.languages import is_code, is_shell, suffix_of
from bot.code.outline import MAX_PARSED_CHARS
from bot.credentials import formats, syntax
from bot.credentials.files import format_name, is_example, is_sensitive_file, is_translation
from bot.credentials.patterns import assigned_values, protocol_values
from bot.credentials.values import (
    MASK,
    TEMPLATE,
    Binding,
    Strength,
    could_be_secret,
    is_prose_value,
    is_random,
    is_reference,
    is_sentence,
    secret_names,
    words_of,
)

_XML = frozenset("xml config plist csproj props resx xaml pubxml".split())
_SETTINGS = frozenset("properties ini cfg toml cnf tpl".split())
_EMBEDDED = re.compile(
    r"(?ms)^[ \t]*```(?P<language>\w+)[^\n]*\n(?P<block>.*?)```|<script\b[^<>]*>(?P<script>(?:(?!<script).)*?)</script>"
)
_EMBEDS = frozenset("md mdx vue svelte astro html".split())
_SUFFIXES = {"python": "py", "javascript": "js", "typescript": "ts", "ruby": "rb", "rust": "rs", "csharp": "cs"}
_TEMPLATE_DEFAULT = re.compile(
    r"""(?:\bdefault[ (]|\|\| ?|\bor |\{\{-? ?)["']([^"'\n]+)["']|\$\{[\w.]+:[-=]?([^?${}]+)\}"""
)
_KUBERNETES_SECRET = re.compile(r"kind: *[\"']?Secret[\"']?\s")
_STRUCTURE = frozenset(
    """
    version kind type name namespace app chart release heritage component instance by registry repository host hostname
    port region env environment level mode driver adapter connection domain scope servers locale timezone
    description title label alias
    """.split()
)
_NOT_TEXT = re.compile(r"(?i)true|false|yes|no|on|off|null|none|~|\W*|\d{1,5}|\[[\w .-]+\]")
_ADDRESS = re.compile(r"[a-z+]+://[^\s?#]*")


def values_in_text(text: str, *, code: bool) -> list[Binding]:
    """Returns the secret values of a text that has no grammar."""
    assigned = (found for _, found in assigned_values(text, secret_names(text), code=code))
    return [*protocol_values(text), *(found for found in assigned if _is_secret(text, found))]


def values_in_file(path: str, text: str) -> list[Binding]:
    """Returns the secret values of a file. In a sensitive file, that is each value that is not plainly harmless."""
    name, names = format_name(path), list(secret_names(text))
    is_manifest = suffix_of(name) in ("yml", "yaml") and bool(_KUBERNETES_SECRET.search(text))
    is_sensitive = is_sensitive_file(path)
    parsed = sorted(_parsed(name, text, None if is_sensitive or is_manifest else names))
    is_source = bool(syntax.language_of(name)) or (is_code(name) and not is_shell(name))
    starts, found = [value.start for value in parsed], list(parsed)
    for name_at, guess in assigned_values(text, names, code=is_source):
        # Trust the parser on which name a literal belongs to. Patterns still look inside strings and comments.
        place = bisect(starts, guess.end - 1) - 1
        if place < 0 or parsed[place].end <= guess.start or parsed[place].start <= name_at:
            found.append(guess)
    if is_translation(path):
        found = [value for value in found if not _is_label(text[value.start : value.end])]
    found += [default for value in found if value.strength or is_sensitive for default in _defaults(text, value)]
    secrets = [*protocol_values(text), *(value for value in found if _is_secret(text, value))]
    if is_sensitive or is_manifest:
        bounds = [0] if is_sensitive else _secret_data(text)
        inside = (value for value in found if bisect(bounds, value.start) % 2)
        lines = (line for value in inside for line in _line_by_line(text, value))
        secrets += _not_harmless(path, text, lines)
    if is_sensitive:
        secrets += _unnamed_secrets(path, text)
    if suffix_of(name) in _EMBEDS and names:
        secrets += _embedded_values(text)
    return secrets


def _parsed(name: str, text: str, names: Sequence[tuple[int, int]] | None) -> Sequence[Binding]:
    """Returns the values that a parser finds. With `names`, it parses only if one of those may have a value."""
    suffix, language = suffix_of(name), syntax.language_of(name)
    if names == [] or (names and len(text) > MAX_PARSED_CHARS):
        return []
    if language:
        is_worth_parsing = names is None or syntax.may_bind_a_secret(text, names)
        return list(syntax.literals_in(text, language, names)) if is_worth_parsing else []
    if suffix in ("yml", "yaml") or name == "kubeconfig":
        return formats.yaml_values(text)
    if suffix in _XML:
        return formats.xml_values(text)
    if suffix in _SETTINGS or names is None:
        return [*formats.settings_in(text), *formats.positional_passwords(name, text)]
    return []


def _is_secret(text: str, found: Binding) -> bool:
    is_masked = text.startswith(MASK, max(found.start - 1, 0))  # YAML takes the mask for a list.
    value = found.whole or text[found.start : found.end]
    return found.start < found.end and not is_masked and could_be_secret(value, found.strength)


def _is_label(value: str) -> bool:
    return not is_random(value) and (is_prose_value(value) or not re.search(r"\d", value))


def _defaults(text: str, found: Binding) -> Iterator[Binding]:
    """Yields the literals that a template expression falls back on, as in `{{ .Values.password | default "…" }}`."""
    for expression in TEMPLATE.finditer(text, found.start, found.end):
        for default in _TEMPLATE_DEFAULT.finditer(text, *expression.span()):
            yield Binding(*default.span(default.lastindex or 0), found.name, found.limit)


def _secret_data(text: str) -> list[int]:
    """Returns the offsets at which the data of each Kubernetes Secret start and end."""
    data = re.compile(r"(?m)^(?:data|stringData):.*(?:\n(?:[ \t#{].*|\r?$))*")
    documents = (value for value in re.finditer(r"(?s).+?(?:\n---|\Z)", text) if _KUBERNETES_SECRET.search(value[0]))
    return [at for document in documents for block in data.finditer(text, *document.span()) for at in block.span()]


def _line_by_line(text: str, found: Binding) -> Iterator[Binding]:
    """Splits a value of several lines, which is often a file of settings itself, so that its keys stay readable."""
    if "\n" not in text[found.start : found.end]:
        yield found
        return
    for line in re.compile(r"\S(?:.*\S)?").finditer(text, found.start, found.end):
        settings = [] if is_random(line[0].partition("=")[0].partition(":")[0]) else list(formats.settings_in(line[0]))
        yield from [_moved(value, line.start()) for value in settings] or [Binding(*line.span(), found.name)]


def _not_harmless(path: str, text: str, values: Iterable[Binding]) -> Iterator[Binding]:
    """Picks the values to hide in a sensitive file. In an example or a translation, a plain word is no secret."""
    is_published = is_example(path) or is_translation(path)
    for found in values:
        value = text[found.start : found.end]
        if not _is_harmless(text, found) and not (is_published and (_is_label(value) or value.isdigit())):
            yield found._replace(name="")


def _is_harmless(text: str, found: Binding) -> bool:
    """Says whether a value of a sensitive file is a template, prose, a plain address or a part of the structure."""
    value = text[found.start : found.end]
    literal = TEMPLATE.sub("", value).strip()
    if text.startswith(MASK, max(found.start - 1, 0)) or _NOT_TEXT.fullmatch(literal):
        return True
    if is_random(literal):
        return False
    if "://" in literal:
        return bool(_ADDRESS.fullmatch(literal))  # A password in it is masked by itself.
    if is_reference(value) or (is_prose_value(literal) and (is_sentence(literal) or _is_a_heading(literal))):
        return True
    return found.strength == Strength.NONE and not _STRUCTURE.isdisjoint(words_of(found.name)[-1:])


def _is_a_heading(prose: str) -> bool:
    return not prose.islower() and not re.search(r"[A-Za-z]\d", prose)


def _unnamed_secrets(path: str, text: str) -> Iterator[Binding]:
    """Yields what may be a secret outside the values of a sensitive file: in a key, a comment or a line by itself."""
    yield from (Binding(*word.span(), "") for word in re.finditer(r"[\w+/-]{16,}=*", text) if is_random(word[0]))
    for comment in re.finditer(r"(?m)^[ \t]*#.*", text):
        settings = (_moved(value, comment.start()) for value in formats.settings_in(comment[0]))
        yield from _not_harmless(path, text, settings)
    if format_name(path).endswith(".key"):
        lines = re.finditer(r"(?m)^(?!-----|#!).+", text)
        yield from (Binding(*line.span(), "") for line in lines if not re.search(r"\w\(.*\)| [=|&>]+ ", line[0]))


def _embedded_values(text: str) -> Iterator[Binding]:
    """Reads the code blocks of Markdown, and the scripts of a page."""
    for found in _EMBEDDED.finditer(text):
        part, language = ("block", found["language"].lower()) if found["language"] else ("script", "ts")
        if (suffix := _SUFFIXES.get(language, language)) not in _EMBEDS:
            yield from (_moved(value, found.start(part)) for value in values_in_file(f"code.{suffix}", found[part]))


def _moved(found: Binding, offset: int) -> Binding:
    return found._replace(start=found.start + offset, end=found.end + offset)
