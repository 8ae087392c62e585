"""Finds named values with regular expressions, in text with no grammar: prose, output, comments and strings."""

import re
from collections.abc import Iterable, Iterator

from bot.credentials.values import Binding

URL_PASSWORD = "address password"

_PROTOCOLS = [
    (re.compile(form, re.ASCII), name)
    for form, name in (
        (r"://[^\s:/@'\"]{0,100}:(?!\$\w+@|%s@|%\(|#\{)([^\s/'\"{<]{3,200})@", URL_PASSWORD),
        (r" -(?:u|-user) ['\"]?[\w.@-]{1,60}:([^\s'\"${<]{3,200})", "password"),
        (r"IDENTIFIED BY '([^'\s$%{<:?][^'\n]{2,200})'", "password"),
        (r"Token ((?=[\w.-]{0,80}\d)[\w.-]{16,})", "token"),
        (r"Bearer ((?=[\w.~+/-]{0,80}\d)[\w.~+/-]{16,}=*)", "token"),
        (r"Basic ((?=[A-Za-z+/]{0,80}[\d=])[A-Za-z0-9+/]{16,}=*)", "token"),
    )
]
_GO_ADDRESS = re.compile(r":(?<=\w:)([^\s:/'\"{<$%]{3,100})@(?:tcp|unix)\(", re.ASCII)
_ASSIGNMENT = re.compile(
    r"(?:"
    r"""\\?["'\]]{0,2}(?:(?:\s?:\s?&?[\w\[\]]{1,20}| string|\[\d*\])(?=\s?=))?"""  # a quoted key, or a type
    r"""(?P<sign>[ \t]{0,20}(?:[:?]=|=>|<-|=|:|\|\||\?\?)[ \t]{0,20})(?:(?:\(|(?<=[=>])\r?\n)\s{0,40}(?=["']))?"""
    r"""(?:[^\s;,]{1,80} (?:\|\||\?[?:]|or) (?=["']))?"""  # what is read before a fallback
    r"""|["']?\s{1,40}value[:=] ?"""  # Kubernetes, and XML attributes
    r"""|(?P<default>["'], ?)(?=["'])|(?P<call>\()(?=["'])|>|(?P<space> ))"""
    r"""(?:[bru@$]?(?P<quote>"{3}|\\?["'`])(?P<quoted>[^\n"'`]{6,500}?)(?P=quote)"""
    r"""|(?P<bare>\d{6,40}(?=[,}])|[^\s"'`;&|<]{6,500}(?=[\s;&|<"']|\Z)))"""
)
_SHELL_DEFAULT = re.compile(r":[-=]?(?![?+])([^\s${}]{4,200})\}")
_CODE = re.compile(r"[(\[]|^[a-z_]+\.\w+,?$")


def protocol_values(text: str) -> Iterator[Binding]:
    """Yields the values that are credentials because of where they are: in a URL, a header or a command's option."""
    go_addresses = [(_GO_ADDRESS, URL_PASSWORD)] if "@tcp(" in text or "@unix(" in text else []
    for form, name in (*_PROTOCOLS, *go_addresses):
        yield from (Binding(*found.span(1), name) for found in form.finditer(text))


def assigned_values(text: str, names: Iterable[tuple[int, int]], *, code: bool) -> Iterator[tuple[int, Binding]]:
    """Yields what follows each name as its value, with the offset of the name. In code, a bare word is no value."""
    for start, end in names:
        name, before = text[start:end], text[max(start - 60, 0) : start].rpartition("\n")[2]
        if re.search(r"\$\{[\w.]*$", before):
            if default := _SHELL_DEFAULT.match(text, end):
                yield start, Binding(*default.span(1), name)
        elif (found := _ASSIGNMENT.match(text, end)) and _assigns(name, before, found):
            if found["quoted"]:
                yield start, Binding(*found.span("quoted"), name)
            elif not code or _is_literal_in_code(name, before, found):
                yield start, Binding(*found.span("bare"), name)


def _assigns(name: str, before: str, found: re.Match[str]) -> bool:
    if found["space"]:  # A Dockerfile, SQL, C, Gradle or a command line
        is_quoted_sql = name == "PASSWORD" and found["quote"] == "'"
        is_statement = found["quote"] in ("'", '"') and (before.endswith("#define ") or not before.strip())
        is_option = name.startswith("--") and not found[0].startswith(" -") and not (found["bare"] or "").isalpha()
        return before == "ENV " or is_quoted_sql or is_statement or is_option
    if found["call"]:
        return name.startswith(("set", "with")) and found.string[found.end() : found.end() + 1] == ")"
    if found["default"]:
        return bool(re.search(r"""(?i)(env|get|fetch|setdefault|define)\(["']$""", before))
    if before.endswith(":") and found["sign"] == ":":  # A part of a name such as arn:aws:secret:name
        return False
    is_fallback = (found["sign"] or "").strip() in ("||", "??")
    is_prose = name.lower() == "pass" and found["sign"] != "="
    return bool(found["quote"]) or not (is_fallback or is_prose)


def _is_literal_in_code(name: str, before: str, found: re.Match[str]) -> bool:
    inside_a_string = before.count('"') % 2 or before.count("'") % 2
    as_in_a_shell = re.fullmatch(r"\s*(export|ENV|ARG) ", before) or name.startswith("--")
    is_setting = inside_a_string or as_in_a_shell or (not before and name.isupper())
    if found["space"] or found["bare"].isdigit():
        return True
    return bool(found["sign"] in ("=", " ?= ") and is_setting and not _CODE.search(found["bare"]))
