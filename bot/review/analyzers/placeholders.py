"""Detects templates: files that do not parse because they are filled in before they are parsed."""

import re
from collections.abc import Callable
from dataclasses import replace

from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection

_QUOTED = re.compile(r"""(?s:\"{3}.*?\"{3}|'{3}.*?'{3})|"[^"\n]*"|'[^'\n]*'|(?<!\S)# .*""")
_TAG = re.compile(r"(?<!\$)\{\{|\{%|<%|<#|<\?")
_STATEMENT = re.compile(rf"(?m)^(?:{_TAG.pattern})")
_VALUE = re.compile(
    r"[$#%]\{+[^{}\n]{1,200}\}+#?|[$%]\([^()\n]{1,200}\)s?|\$\w+|([@%])[\w.:-]{1,200}\1|\{\{.{1,200}?\}\}|<%.{1,200}?%>"
)
"""Matches a placeholder as shells, Maven, Helm and others write it. Inside a string it may contain quotes."""
_ODD = re.compile(r"\$(?!\{\{)|[@%<`\\]|\[\[|\(\(|\{\w+\}|(?:^|[:=\[,])\s*+_*+[A-Z][A-Z0-9_]{2,}+\s*+(?:[,\]}]|$)")
"""Matches characters that other tools' placeholders contain, and that a typing mistake rarely does."""
_WHOLE_LINE = re.compile(r"\s*+(?:[$@%<]|\[\[|#\{|#(?:if|else|end|for|include|define)|_*+[A-Z][A-Z0-9_]{2,}+\s*$)")
"""Matches a line that is a placeholder or a directive. A parser often fails only some lines later."""
_IN_A_LINE = "A line may hold a placeholder that is filled in before the file is parsed."


def as_template(diagnostic: Diagnostic, text: str, parses: Callable[[str], bool]) -> Diagnostic | None:
    """Restates a syntax error if the text has tags of a template language, or parses once it is filled in."""
    unquoted = _unquoted(text)
    near = [line for line in unquoted.split("\n")[: diagnostic.line] if line.strip()][-2:]
    has_a_tag_in_the_way = _STATEMENT.search(unquoted) or any(map(_TAG.search, near))
    is_plain = bool(has_a_tag_in_the_way or (_VALUE.search(text) and parses(_VALUE.sub("0", text))))
    if not is_plain and not _TAG.search(unquoted):
        return None
    doubt = "The file has placeholders, so it may be a template that is filled in before it is parsed."
    return replace(diagnostic, kind="template", doubt=doubt, is_deliberate=is_plain)


def doubt(inspection: Inspection, diagnostic: Diagnostic, _: list[Diagnostic]) -> str:
    """Returns a doubt if the change may have added a kind of placeholder that `as_template` does not know."""
    change, added = inspection.change, inspection.added_lines(diagnostic.path)
    content = inspection.text(change.head, change.files[diagnostic.path].new) or b""
    for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
        fails_here = number == diagnostic.line and _ODD.search(_unquoted(line))
        if fails_here or (number in added and _WHOLE_LINE.match(line)):
            return _IN_A_LINE
    return ""


def _unquoted(text: str) -> str:
    """Empties strings and comments, and keeps the line numbers."""
    return _QUOTED.sub(lambda found: '""' + "\n" * found[0].count("\n"), text)
