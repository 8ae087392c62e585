"""Finds the lines of a file that use or define a name, and says which other files it can mean."""

import posixpath
import re
import string

from bot.code.declarations import declared_on, end_of_block
from bot.code.languages import family_of, is_comment, module_path
from bot.code.outline import Definition
from bot.code.source import Source

_IN_A_WORD = frozenset(string.ascii_letters + string.digits + "_")
_NOT_A_HEADING = re.compile(r"\s*(return|if|else|while|await|new|throw|raise|assert|[/*#])")
_GIVEN_A_FUNCTION = re.compile(r"\s*(?::[^=]*)?[:=](?!=).*(?:\bfunction\b|=>|\($)")
_FIELD = re.compile(
    r"\s+(?:(?:self|this)\.(\w+) *(?::[^=]+)?=(?!=)"
    r"|(?:[\w<>\[\],.?*]+ +){0,6}?[#*]?(\w+)[?!]? *(?:[:=;]|,?$))"
)
_GO_FIELD = re.compile(r"\s+(\w+) +\S")
_SIGNATURE_LINES = 20


def lines_naming(source: Source, name: str, most: int = 50) -> list[int]:
    """Returns the numbers of the first lines that have `name` as a whole word."""
    # Not a regex: compiling one for each name would cost more than all the searching.
    text, line, counted, found = source.text, 1, 0, list[int]()
    at = text.find(name)
    while at >= 0 and len(found) < most:
        end = at + len(name)
        if text[at - 1 : at] not in _IN_A_WORD and text[end : end + 1] not in _IN_A_WORD:
            line, counted = line + text.count("\n", counted, at), at
            if line not in found[-1:]:
                found.append(line)
        at = text.find(name, end)
    return found


def may_define(source: Source, name: str) -> bool:
    """Says whether a file may define a name. This quick test avoids parsing most files that only use it."""
    lines = (source.lines[line - 1] for line in lines_naming(source, name, 200))
    return any(declared_on(line) == name or _is_heading(line, name) or _gets_a_function(line, name) for line in lines)


def _is_heading(line: str, name: str) -> bool:
    """Says whether a line starts a function that has no keyword, such as `static int *name(` or `async name(a) {`."""
    before, found, after = line.partition(f"{name}(")
    is_a_call = re.search(r"[=.(,]", before) or after.rstrip().endswith(";") or _NOT_A_HEADING.match(line)
    return bool(found) and not is_a_call


def _gets_a_function(line: str, name: str) -> bool:
    return bool(_GIVEN_A_FUNCTION.match(line[:300].partition(name)[2]))


def field_on(source: Source, number: int) -> str | None:
    """Returns the name of the field that a line declares in the body of a type, or sets in its constructor."""
    line = source.lines[number - 1][:300].rstrip()
    found = (_GO_FIELD if family_of(source.path) == "go" else _FIELD).match(line)
    if not found or is_comment(line) or not source.definitions_at(number):
        return None
    functions = [function.name for function in source.functions_at(number)]
    is_set_on_creation = functions in (["__init__"], ["constructor"]) and line.lstrip().startswith(("self.", "this."))
    return found[found.lastindex or 0] if is_set_on_creation or not functions else None


def fields_named(source: Source, name: str) -> list[Definition]:
    lines = (line for line in lines_naming(source, name) if field_on(source, line) == name)
    return [Definition(name, line, end_of_block(source.lines, line), False) for line in lines]


def is_in_sight(path: str, user: Source) -> bool:
    """Says whether `user` is the file at `path`, imports it, or is in its package and needs no import."""
    family, folder = family_of(path), posixpath.dirname(path)
    if family != family_of(user.path):
        return False
    if path == user.path or (folder == posixpath.dirname(user.path) and family not in ("python", "web")):
        return True
    module = posixpath.basename(folder if family == "go" else module_path(path)).partition(".")[0]
    if user.outline.import_lines:
        return module in user.imported_words
    return bool(module) and any("require" in user.lines[line - 1] for line in lines_naming(user, module))


def is_distinctive(name: str) -> bool:
    """Says whether a name is of several words, so that it is unlikely to have unrelated namesakes."""
    return bool(re.search(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[^\W_][_.:-][^\W_]", name))


def signature_of(source: Source, function: Definition) -> range:
    """Returns the lines of a function up to the end of its parameters, without its decorators."""
    lines = range(function.start, min(function.end, function.start + _SIGNATURE_LINES) + 1)
    start = next((line for line in lines if function.name in source.lines[line - 1].partition("@")[0]), lines.start)
    depth = 0
    for line in range(start, lines.stop):
        text = source.lines[line - 1].rstrip()
        depth += text.count("(") - text.count(")")
        # A function that is an argument opens its body while the call's bracket is still open.
        if depth <= 0 or re.search(r"(?:=>|\)) *\{$", text):
            return range(start, line + 1)
    return range(start, start + 1)
