"""A Python name or module that the change removes, while another file still imports it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from bot.repo.definitions import lines_naming
from bot.repo.search import files_matching, readable
from bot.repo.source import Source
from bot.repo.tree import Tree
from bot.review.diagnostic import is_broken_on_purpose
from bot.review.findings import Claim, Evidence
from bot.review.subject import Subject

MAX_NAMES = 300
MAX_IMPORTERS = 200
_TOP_LEVEL = re.compile(r"(?:async def|def|class) (\w+)|(\w+) *(?::[^=]*)?=(?!=)")
_MAKES_NAMES_AT_RUN_TIME = ("import *", "\ndef __getattr__", "globals()", "sys.modules[", "setattr(")


@dataclass(frozen=True)
class _Removal:
    path: str
    """At base."""
    name: str | None
    """None for the whole module."""
    line: int


def find(subject: Subject) -> Iterator[Claim]:
    change = subject.change
    removals = {(_module(change.base, each.path), each.name): each for each in _removals(subject)}
    if not removals:
        return
    words = {name or module.rpartition(".")[2] for module, name in removals}
    patterns = (part for word in sorted(words)[:MAX_NAMES] for part in ("-e", word))
    mentioning = [
        p for p in files_matching(change.head, "-w", "-F", *patterns, where="*.py") if not is_broken_on_purpose(p)
    ]
    importers = readable(change.head, sorted(mentioning)[:MAX_IMPORTERS])
    modules = {module.rpartition(".")[2] for module, _ in removals}
    sources = [
        s
        for s in importers
        if any(word in line for line in s.lines if "import" in line for word in (*modules, "from . "))
    ]
    for source in sources:
        for line, module, name in _imports(source, _module(change.head, source.path)):
            keys = [(module, name), (module, None), (f"{module}.{name}", None)]
            removal = next((removals[key] for key in keys if key in removals), None)
            if removal and _is_reachable(change.base, removal.path, source.path):
                yield _claim(subject, source, line, removal)
                break


def _removals(subject: Subject) -> Iterator[_Removal]:
    head = subject.change.head
    for file in subject.change.files.values():
        if not (file.old and file.old.is_file and file.old.path.endswith(".py")) or is_broken_on_purpose(file.old.path):
            continue
        path, stem = file.old.path, file.old.path.removesuffix(".py").removesuffix("/__init__")
        if path in head.entries:
            yield from _removed_names(subject, path, stem) if path in subject.discovery.reviewable else ()
        elif not any(other.startswith((f"{stem}/", f"{stem}.py")) for other in head.entries):
            yield _Removal(path, None, 1)


def _removed_names(subject: Subject, path: str, stem: str) -> Iterator[_Removal]:
    head = subject.change.head
    file = subject.discovery.reviewable[path]
    lines = subject.change.base.source(path).lines if file.old and file.new else []
    for line in (line for hunk in subject.change.hunks(file) for line in hunk.removed if line <= len(lines)):
        if found := _TOP_LEVEL.match(lines[line - 1]):
            name, source = found[1] or found[2], head.source(path)
            # If the word still stands anywhere in the file, it may be bound in a way that we do not follow.
            if lines_naming(source, name, 1) or _is_submodule(head, stem, name):
                continue
            if not any(trick in source.text for trick in _MAKES_NAMES_AT_RUN_TIME):
                yield _Removal(path, name, line)


def _is_submodule(tree: Tree, package: str, name: str) -> bool:
    return f"{package}/{name}.py" in tree.entries or f"{package}/{name}/__init__.py" in tree.entries


def _module(tree: Tree, path: str) -> str:
    """Its dotted name: from the outermost package around it, or else from the root or `src`."""
    parts = path.removesuffix(".py").split("/")
    first = next(
        (at for at in range(len(parts) - 1) if f"{'/'.join(parts[: at + 1])}/__init__.py" in tree.entries),
        parts[0] == "src",
    )
    return ".".join(parts[first:]).removesuffix(".__init__")


def _is_reachable(base: Tree, removed: str, importer: str) -> bool:
    """In a monorepo two projects may each have a package of one name. An importer means the nearer."""
    ending = (
        "/" + _module(base, removed).replace(".", "/") + ("/__init__.py" if removed.endswith("__init__.py") else ".py")
    )
    rivals = [
        path for path in base.entries if f"/{path}".endswith(ending) and _module(base, path) == _module(base, removed)
    ]
    return len(rivals) == 1 or importer.startswith(f"/{removed}".removesuffix(ending).lstrip("/") + "/")


def _imports(source: Source, own: str) -> Iterator[tuple[int, str, str | None]]:
    """Each line, module and name, apart from imports whose failure is caught."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[ast.AST] = [ast.parse(source.text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    package = own.split(".") if source.path.endswith("__init__.py") else own.split(".")[:-1]
    while pending:
        match node := pending.pop():
            case ast.ImportFrom():
                start = package[: len(package) - node.level + 1] if node.level else []
                module = ".".join([*start, *filter(None, [node.module])])
                yield from ((alias.lineno, module, alias.name) for alias in node.names)
            case ast.Import():
                yield from ((alias.lineno, alias.name, None) for alias in node.names)
            case ast.Try() | ast.With() | ast.expr():
                pass
            case _:
                pending += ast.iter_child_nodes(node)


def _claim(subject: Subject, source: Source, line: int, removal: _Removal) -> Claim:
    what = f"`{removal.name}`" if removal.name else f"the module `{removal.path}`"
    evidence = [Evidence(path=source.path, line=line, quote=source.lines[line - 1][:300])]
    if removal.name:
        was = subject.change.base.source(removal.path).lines[removal.line - 1][:300]
        evidence.append(Evidence(path=removal.path, line=removal.line, quote=was, side="base"))
    return Claim(
        path=source.path,
        start_line=line,
        end_line=line,
        severity="high",
        title=f"This imports {what}, which the change removes",
        explanation=f"After this change `{removal.path}` no longer provides it, so the import raises `ImportError`.",
        evidence=evidence,
        recommendation="Update the import, or keep the old name.",
    )
