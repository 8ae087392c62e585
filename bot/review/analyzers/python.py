"""Ruff's rules for sure bugs. It runs on copies of the files, where no config of the repository can reach it."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ruff import find_ruff_bin

from bot.data import Json, clip
from bot.errors import Failure
from bot.review.diagnostic import Diagnostic

_RAISES = """
    F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F622 F701 F702 F706 F707 F821 F823
    PLE0115 PLE0117 PLE0118 PLE1132 B016 B030
    """.split()
_MISBEHAVES = "F601 F602 F631 F632 F634 F822 B002 B006 B012 B025 B029 PLE1205 PLE1206".split()
_OFTEN_INJECTED = ("_", "ngettext", "tags", "get_config", "get_ipython", "display", "spark", "dbutils", "snakemake")
_SYNTAX = "invalid-syntax"
_SECONDS = 120


def check(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    paths = [path for path in files if path.endswith(".py")]
    if not paths:
        return
    broken: set[str] = set()
    for number, said in _ruff([(path, files[path]) for path in paths]):
        path, code = paths[number], said["code"]
        # After a syntax error the parser is guessing, so only the first counts.
        if path in broken or code not in (_SYNTAX, *_RAISES, *_MISBEHAVES):
            continue
        if code == "F821" and said["message"].split("`")[1] in _OFTEN_INJECTED:
            continue
        if code == _SYNTAX:
            broken.add(path)
        yield _diagnostic(path, said)


def _diagnostic(path: str, said: Json) -> Diagnostic:
    code, message, line = said["code"], said["message"], said["location"]["row"]
    if code == _SYNTAX:
        explanation = f"Python's grammar does not allow this: {message}. The module cannot be imported."
        fix = "Fix the syntax at or just before this line."
        return Diagnostic(path, line, "syntax", "high", "Python syntax error", explanation, fix, breaks_parsing=True)
    raises = code in _RAISES
    effect = "Python raises an error when it evaluates this" if raises else "This runs, but rarely does what is meant"
    return Diagnostic(
        path,
        line,
        kind=f"{code} {re.sub(r'line [0-9]+', '', message)}",
        severity="high" if raises else "medium",
        title=message,
        explanation=f"{effect} (ruff rule {code}).",
        recommendation=(said.get("fix") or {}).get("message")
        or f"Fix it, or mark the line `# noqa: {code}` if it is meant.",
    )


def _ruff(files: list[tuple[str, bytes]]) -> list[tuple[int, Json]]:
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, content) in enumerate(files):
            is_a_package = path.endswith("__init__.py")  # Some rules differ there.
            copy = Path(folder, f"{number}/__init__.py" if is_a_package else f"{number}.py")
            if is_a_package:
                copy.parent.mkdir()
            copy.write_text(content.decode("utf-8-sig", "replace"), encoding="utf-8", newline="")
        options = ["--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero", "--target-version=py314"]
        rules = ",".join([*_RAISES, *_MISBEHAVES])
        command = [find_ruff_bin(), "check", *options, "--output-format=json", f"--select={rules}", "."]
        ran = subprocess.run(command, cwd=folder, env={}, capture_output=True, timeout=_SECONDS, check=False)
    if ran.returncode:
        raise Failure(f"ruff failed: {clip(ran.stderr.decode(errors='replace').strip(), 300)}")
    return [(int(Path(said["filename"].removesuffix("/__init__.py")).stem), said) for said in json.loads(ran.stdout)]
