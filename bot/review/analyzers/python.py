"""Finds bugs in Python files with ruff. It checks copies of the files, so the repository's config has no effect."""

import ast
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from ruff import find_ruff_bin

from bot.data import clip
from bot.errors import Failure
from bot.review.analyzers.comparison import new_problems
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.inspection import Inspection
from bot.review.analyzers.placeholders import as_template
from bot.tools.search import files_matching

_RAISES = """
    F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F622 F701 F702 F706 F707 F821 F823
    PLE0115 PLE0117 PLE0118 PLE1132 B016 B030
    """.split()
_MISBEHAVES = "F601 F602 F631 F632 F634 F822 B002 B006 B012 B025 B029 PLE1205 PLE1206".split()
_SYNTAX = "invalid-syntax"
_SECONDS = 120
_REFUSALS = (SyntaxError, ValueError, RecursionError, MemoryError)
_HOW_IT_IS_RUN = re.compile(rb"\A#![^\n]*|^[ \t\f]*#[^\n]*?coding[:=][ \t]*[-\w.]+", re.MULTILINE)
_NOT_PLAIN_PYTHON = re.compile(
    r"""^\s*(?:\w+\s*=\s*)?[%!]|^[^'"#]*[$?`]|^\s*@\w+@|\bcp?def\s|\bcimport\s|\b(print|exec) +["'\w]"""
)
_MAKES_NAMES = re.compile(r"\b(globals|locals|vars|exec)\(|builtins|\bsys\.modules|\.install\(|global_enum|__getattr__")
_MAY_BE_PROVIDED = "The program that runs this file may provide the name."
_SHORTEST_MISSPELLING = 4


class _Violation(NamedTuple):
    """One entry of ruff's output."""

    path: str
    line: int
    code: str
    message: str
    fix: str | None


def find(inspection: Inspection) -> Iterator[Diagnostic]:
    return new_problems(inspection, check, _doubt)


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    texts = {path: python_text(content) for path, content in files.items() if path.endswith(".py")}
    broken: set[str] = set()
    for violation in _ruff(texts) if texts else ():
        path = violation.path
        if path in broken:
            continue  # After a syntax error the parser is guessing, so only the first counts.
        if violation.code == _SYNTAX and "(syntax was " not in violation.message:  # That is valid in another version.
            broken.add(path)
            if not _compiles(files[path]):
                yield _syntax_error(violation, texts[path])
        elif violation.code in _RAISES or violation.code in _MISBEHAVES:
            yield _bug(violation, texts[path])


def python_text(content: bytes) -> str:
    """Decodes a module as Python does, by the encoding that it declares."""
    with suppress(SyntaxError, ValueError, LookupError):
        return decode_source(content)
    return content.decode("utf-8-sig", "replace")


def parse(source: str | bytes) -> ast.Module | None:
    """Parses a module, or returns None if this version of Python cannot."""
    with suppress(*_REFUSALS), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return None


def _compiles(source: str | bytes) -> bool:
    with suppress(*_REFUSALS), warnings.catch_warnings(action="ignore"):
        return bool(compile(source, "<file>", "exec", dont_inherit=True))
    return False


def _syntax_error(violation: _Violation, text: str) -> Diagnostic:
    explanation = f"Python's grammar does not allow this: {violation.message}. The module cannot be imported."
    error = Diagnostic(
        violation.path,
        violation.line,
        kind="syntax",
        severity="high",
        title="Python syntax error",
        explanation=explanation,
        recommendation="Fix the syntax at or just before this line.",
        breaks_parsing=True,
        question="Check whether Python 3 runs this file as it stands, or something else reads or rewrites it first.",
    )
    return as_template(error, text, _compiles) or error


def _bug(violation: _Violation, text: str) -> Diagnostic:
    path, line, code, message, fix = violation
    raises = code in _RAISES
    effect = "Python raises an error when it evaluates this" if raises else "This runs, but rarely does what is meant"
    bug = Diagnostic(
        path,
        line,
        kind=f"{code} {re.sub(r'line [0-9]+', '', message)}",
        severity="high" if raises else "medium",
        title=message,
        explanation=f"{effect} (ruff rule {code}).",
        recommendation=fix or f"Fix it, or mark the line `# noqa: {code}` if it is meant.",
        question="Check whether this line can run, and whether it is meant.",
    )
    if code == "F821":
        return replace(bug, question="Check who runs this file, and whether that program provides the name.")
    if code == "B006":
        if _changes_its_default(text, line):
            return replace(bug, is_self_evident=True)
        return replace(bug, doubt="It does harm only if the default is changed later.", question="Check whether it is.")
    return bug


def _changes_its_default(text: str, line: int) -> bool:
    """Says whether a function mutates the parameter whose mutable default is on this line."""
    for function in _functions(text):
        given = function.args
        named = [*zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)]
        named += [(name, default) for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default]
        names = {name.arg for name, value in named if value.lineno == line and not isinstance(value, ast.Constant)}
        nodes = list(ast.walk(function)) if names else []
        names -= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name(name), "append" | "extend" | "insert" | "add") if name in names:
                    return True
    return False


@lru_cache(maxsize=1)
def _functions(text: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    tree = parse(text)
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)] if tree else []


def _ruff(texts: Mapping[str, str]) -> Iterator[_Violation]:
    paths = list(texts)
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, text) in enumerate(texts.items()):
            is_a_package = path.endswith("__init__.py")  # Some rules differ there.
            copy = Path(folder, f"{number}/__init__.py" if is_a_package else f"{number}.py")
            if is_a_package:
                copy.parent.mkdir()
            copy.write_text(text, encoding="utf-8", errors="replace", newline="")
        options = ["--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero", "--target-version=py314"]
        rules = ",".join([*_RAISES, *_MISBEHAVES])
        command = [find_ruff_bin(), "check", *options, "--output-format=json", f"--select={rules}", "."]
        ran = subprocess.run(command, cwd=folder, env={}, capture_output=True, timeout=_SECONDS, check=False)
    if ran.returncode:
        raise Failure(f"ruff failed: {clip(ran.stderr.decode(errors='replace').strip(), 300)}")
    for entry in json.loads(ran.stdout):
        path = paths[int(Path(entry["filename"].removesuffix("/__init__.py")).stem)]
        fix = (entry.get("fix") or {}).get("message")
        yield _Violation(path, entry["location"]["row"], entry["code"], entry["message"], fix)


def _doubt(inspection: Inspection, diagnostic: Diagnostic, in_the_file: list[Diagnostic]) -> str:
    """Returns a reason to doubt ruff about a problem in a file that passed at base, or "" if there is none."""
    change, file = inspection.change, inspection.change.files[diagnostic.path]
    before, now = inspection.text(change.base, file.old) or b"", inspection.text(change.head, file.new) or b""
    if _header(before) != _header(now):
        return "The change alters the file's interpreter or its encoding."
    text, code = python_text(now), diagnostic.kind.partition(" ")[0]
    if code == "syntax":
        line = "".join(text.split("\n")[diagnostic.line - 1 : diagnostic.line])
        is_a_dialect = _NOT_PLAIN_PYTHON.search(line)
        return "That line may be meant for Python 2, IPython or a preprocessor." if is_a_dialect else ""
    if code in ("F821", "F822") and _MAKES_NAMES.search(text):
        return "The file makes names at run time."
    undefined = {other.title.split("`")[1] for other in in_the_file if other.kind.startswith("F821")}
    if code == "F821":
        return _about_a_name(inspection, diagnostic, undefined, parse(python_text(before)), parse(text))
    # A program that provides names may also wrap the file in a function, where `return` is allowed.
    return "The file uses names that it does not define, so it may not run as a module." if undefined else ""


def _header(content: bytes) -> list[bytes]:
    return _HOW_IT_IS_RUN.findall(b"\n".join(content.split(b"\n", 2)[:2]))


def _about_a_name(
    inspection: Inspection, diagnostic: Diagnostic, undefined: set[str], before: ast.AST | None, now: ast.AST | None
) -> str:
    """Doubts an undefined name, unless the change removed its definition, misspelled it, or forgot a stdlib import."""
    name = diagnostic.title.split("`")[1]
    if not (before and now) or name in _bound(now):
        return _MAY_BE_PROVIDED
    if not any(use.id == name and use.lineno == diagnostic.line for use in _evaluated_names(now)):
        return "The name stands in an annotation, which Python may never evaluate."
    lost = (_bound(before) & {use.id for use in _evaluated_names(before)}) - _bound(now)
    attributes = (node for node in ast.walk(now) if isinstance(node, ast.Attribute))
    modules = {node.value.id for node in attributes if isinstance(node.value, ast.Name)}
    explained = lost | (modules & sys.stdlib_module_names)
    if not all(missing in explained or _is_misspelled(missing, now) for missing in undefined):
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
    """Says whether a name that is used once is very similar to a variable in its function.

    A name that only extends another, as `configs` extends `config`, does not count as a misspelling.
    """
    uses = [use for use in _evaluated_names(tree) if use.id == name]
    if len(uses) != 1 or len(name) < _SHORTEST_MISSPELLING:
        return False
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    around = (node for node in functions if node.lineno <= uses[0].lineno <= (node.end_lineno or node.lineno))
    return any(
        name not in other and other not in name and SequenceMatcher(None, name, other).ratio() >= 0.8
        for function in around
        for other in _bound(function)
    )
