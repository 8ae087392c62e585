"""Decides whether ruff is sure of a problem in a Python file that passed at base."""

import ast
import re
import sys
from difflib import SequenceMatcher

from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection
from bot.review.analyzers.python import parse, python_text
from bot.tools.search import files_matching

_HOW_IT_IS_RUN = re.compile(rb"\A#![^\n]*|^[ \t\f]*#[^\n]*?coding[:=][ \t]*[-\w.]+", re.MULTILINE)
_NOT_PLAIN_PYTHON = re.compile(
    r"""^\s*(?:\w+\s*=\s*)?[%!]|^[^'"#]*[$?`]|^\s*@\w+@|\bcp?def\s|\bcimport\s|\b(print|exec) +["'\w]"""
)
_MAKES_NAMES = re.compile(r"\b(globals|locals|vars|exec)\(|builtins|\bsys\.modules|\.install\(|global_enum|__getattr__")
_MAY_BE_PROVIDED = "The program that runs this file may provide the name."
_SHORTEST_MISSPELLING = 4


def doubt(inspection: Inspection, diagnostic: Diagnostic, in_the_file: list[Diagnostic]) -> str:
    change, file = inspection.change, inspection.change.files[diagnostic.path]
    before, now = inspection.text(change.base, file.old) or b"", inspection.text(change.head, file.new) or b""
    if _header(before) != _header(now):
        return "The change alters the file's interpreter or its encoding."
    text, code = python_text(now), diagnostic.kind.partition(" ")[0]
    if code == "syntax":
        line = "".join(text.split("\n")[diagnostic.line - 1 : diagnostic.line])
        return (
            "That line may be meant for Python 2, IPython or a preprocessor." if _NOT_PLAIN_PYTHON.search(line) else ""
        )
    if code in ("F821", "F822") and _MAKES_NAMES.search(text):
        return "The file makes names at run time."
    undefined = {each.title.split("`")[1] for each in in_the_file if each.kind.startswith("F821")}
    if code == "F821":
        return _about_a_name(inspection, diagnostic, undefined, parse(python_text(before)), parse(text))
    # A program that provides names may also wrap the file in a function, where `return` is allowed.
    return "The file uses names that it does not define, so it may not run as a module." if undefined else ""


def _header(content: bytes) -> list[bytes]:
    return _HOW_IT_IS_RUN.findall(b"\n".join(content.split(b"\n", 2)[:2]))


def _about_a_name(
    inspection: Inspection, diagnostic: Diagnostic, undefined: set[str], before: ast.AST | None, now: ast.AST | None
) -> str:
    """A name is surely missing if the change removed its definition, misspelled it, or forgot a standard import."""
    name = diagnostic.title.split("`")[1]
    if not (before and now) or name in _bound(now):
        return _MAY_BE_PROVIDED
    if not any(use.id == name and use.lineno == diagnostic.line for use in _evaluated_names(now)):
        return "The name stands in an annotation, which Python may never evaluate."
    lost = (_bound(before) & {use.id for use in _evaluated_names(before)}) - _bound(now)
    modules = {
        node.value.id for node in ast.walk(now) if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    explained = lost | (modules & sys.stdlib_module_names)
    if not all(each in explained or _is_misspelled(each, now) for each in undefined):
        return _MAY_BE_PROVIDED
    installs = r"gettext.*\.install\(|" if name in ("_", "gettext", "ngettext") else ""
    if files_matching(inspection.change.head, "-E", "-e", rf"{installs}builtins.*\b{name}\b", where="*.py"):
        return "Another file may put the name among Python's builtins."
    return ""


def _bound(tree: ast.AST) -> set[str]:
    """Collects every name that is defined anywhere in the tree, in whatever scope."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                names.add(name)
            case ast.alias(name, asname):
                names.add(asname or name.partition(".")[0])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() if node.name:
                names.add(node.name)
    return names


def _evaluated_names(tree: ast.AST) -> list[ast.Name]:
    """Lists the names that are read outside annotations."""
    names, pending = [], [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.append(node)
        annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
        pending += (child for child in ast.iter_child_nodes(node) if child not in annotations)
    return names


def _is_misspelled(name: str, tree: ast.AST) -> bool:
    """Whether a name that is used once is nearly that of a variable in its function.

    A name that only adds to the start or the end of another, as `configs` does to `config`, is a name of its own.
    """
    uses = [use for use in _evaluated_names(tree) if use.id == name]
    if len(uses) != 1 or len(name) < _SHORTEST_MISSPELLING:
        return False
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    around = (each for each in functions if each.lineno <= uses[0].lineno <= (each.end_lineno or each.lineno))
    return any(
        name not in other and other not in name and SequenceMatcher(None, name, other).ratio() >= 0.8
        for function in around
        for other in _bound(function)
    )
