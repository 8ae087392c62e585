"""Tells whether a file that does not parse is a template, which is filled in before it is parsed."""

import re
from collections.abc import Callable
from dataclasses import replace

from bot.review.diagnostic import Diagnostic

_QUOTED = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_TAG = re.compile(r"(?<!\$)\{\{|\{%|<%|<#|<\?")
_STATEMENT = re.compile(rf"(?m)^[ \t]*(?:{_TAG.pattern})")
_VALUE = re.compile(r"[$#%]\{+[^{}\n]{1,200}\}+|[$%]\([^()\n]{1,200}\)s?|\$\w+|([@%])[\w.:-]{1,200}\1")
"""A name between marks, as shells, Maven, CMake and the like replace it."""
_ODD = re.compile(r"\$(?!\{\{)|[@%<`\\]|\[\[|\{\w+\}|(?:^|[:=\[,])\s*_*[A-Z][A-Z0-9_]{2,}\s*(?:[,\]}]|$)")
"""What the placeholders of other tools are made of, and a slip of the hand rarely is."""


def as_template(diagnostic: Diagnostic, text: str, parses: Callable[[str], bool]) -> Diagnostic | None:
    """Restates a syntax error if the text has tags of a template language, or parses once it is filled in."""
    unquoted = _QUOTED.sub('""', text)
    near = "\n".join(unquoted.split("\n")[max(diagnostic.line - 2, 0) : diagnostic.line])
    is_plain = (
        _STATEMENT.search(unquoted) or _TAG.search(near) or (_VALUE.search(text) and parses(_VALUE.sub("0", text)))
    )
    if not is_plain and not _TAG.search(unquoted):
        return None
    doubt = "The file has placeholders, so it may be a template that is filled in before it is parsed."
    return replace(diagnostic, kind="template" if is_plain else "syntax", doubt=doubt, is_deliberate=bool(is_plain))


def doubt_about_line(text: str, line: int) -> str:
    """Says whether the line at which a parser stopped may hold a placeholder of a form that is not known here."""
    unquoted = _QUOTED.sub('""', "".join(text.split("\n")[line - 1 : line]))
    return "That line may hold a placeholder that is filled in before the file is parsed." * bool(_ODD.search(unquoted))
