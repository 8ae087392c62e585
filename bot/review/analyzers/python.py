"""Runs ruff's rules for bugs, on copies of the files, where no config of the repository can reach it."""

import ast
import json
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

from ruff import find_ruff_bin

from bot.data import Json, clip
from bot.errors import Failure
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.analyzers.placeholders import as_template

_RAISES = """
    F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F622 F701 F702 F706 F707 F821 F823
    PLE0115 PLE0117 PLE0118 PLE1132 B016 B030
    """.split()
_MISBEHAVES = "F601 F602 F631 F632 F634 F822 B002 B006 B012 B025 B029 PLE1205 PLE1206".split()
_SYNTAX = "invalid-syntax"
_SECONDS = 120
_REFUSALS = (SyntaxError, ValueError, RecursionError, MemoryError)


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    texts = [(path, python_text(content)) for path, content in files.items() if path.endswith(".py")]
    broken: set[str] = set()
    for number, said in _ruff(texts) if texts else ():
        (path, text), code = texts[number], said["code"]
        if path in broken:
            continue  # After a syntax error the parser is guessing, so only the first counts.
        if code == _SYNTAX and "(syntax was " not in said["message"]:  # That is valid in another version.
            broken.add(path)
            if not _compiles(files[path]):
                yield _syntax_error(path, said, text)
        elif code in _RAISES or code in _MISBEHAVES:
            yield _bug(path, said, text)


def python_text(content: bytes) -> str:
    """Decodes a module as Python does, by the encoding that it declares."""
    with suppress(SyntaxError, ValueError, LookupError):
        return decode_source(content)
    return content.decode("utf-8-sig", "replace")


def parse(source: str | bytes) -> ast.Module | None:
    """Gives None for what this version of Python cannot parse."""
    with suppress(*_REFUSALS), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return None


def _compiles(source: str | bytes) -> bool:
    with suppress(*_REFUSALS), warnings.catch_warnings(action="ignore"):
        return bool(compile(source, "<file>", "exec", dont_inherit=True))
    return False


def _syntax_error(path: str, said: Json, text: str) -> Diagnostic:
    explanation = f"Python's grammar does not allow this: {said['message']}. The module cannot be imported."
    error = Diagnostic(
        path,
        said["location"]["row"],
        kind="syntax",
        severity="high",
        title="Python syntax error",
        explanation=explanation,
        recommendation="Fix the syntax at or just before this line.",
        breaks_parsing=True,
        question="Check whether Python 3 runs this file as it stands, or something else reads or rewrites it first.",
    )
    return as_template(error, text, _compiles) or error


def _bug(path: str, said: Json, text: str) -> Diagnostic:
    code, message, line = said["code"], said["message"], said["location"]["row"]
    raises = code in _RAISES
    effect = "Python raises an error when it evaluates this" if raises else "This runs, but rarely does what is meant"
    bug = Diagnostic(
        path,
        line,
        kind=f"{code} {re.sub(r'line [0-9]+', '', message)}",
        severity="high" if raises else "medium",
        title=message,
        explanation=f"{effect} (ruff rule {code}).",
        recommendation=(said.get("fix") or {}).get("message")
        or f"Fix it, or mark the line `# noqa: {code}` if it is meant.",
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
    """Whether a function changes in place the parameter whose mutable default stands on this line."""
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


def _ruff(files: list[tuple[str, str]]) -> list[tuple[int, Json]]:
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, text) in enumerate(files):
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
    return [(int(Path(said["filename"].removesuffix("/__init__.py")).stem), said) for said in json.loads(ran.stdout)]
