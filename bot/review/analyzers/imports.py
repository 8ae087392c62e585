"""A Python name or module that the change removes, while another file still imports it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from bot.repo.index import build_index
from bot.repo.search import readable
from bot.repo.source import Source
from bot.repo.tree import Tree
from bot.review.diagnostic import is_broken_on_purpose
from bot.review.findings import Claim, Evidence
from bot.review.subject import Subject

MAX_IMPORTERS = 200
_TOP_LEVEL = re.compile(r"(?:async def|def|class) (\w+)|(\w+) *(?::[^=]*)?=(?!=)")
_MAKES_NAMES_AT_RUN_TIME = re.compile(r"import \*|^def __getattr__|globals\(\)|sys\.modules|setattr\(", re.MULTILINE)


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
    paths = [path for path in change.head.entries if path.endswith(".py") and not is_broken_on_purpose(path)]
    mentioning = {path for found in build_index(change.head, paths, words, {}).files.values() for path in found}
    importing = re.compile(
        rf"^(?:\s*(?:from|import) .*|\s+)\b(?:{'|'.join(map(re.escape, words))})\b(?:.*import|[, )#]|$)", re.M
    )
    sources = [
        source for source in readable(change.head, sorted(mentioning)[:MAX_IMPORTERS]) if importing.search(source.text)
    ]
    for source in sources:
        for line, module, name in _imports(source, _module(change.head, source.path)):
            keys = [(module, name), (module, None), (f"{module}.{name}", None)]
            removal = next((removals[key] for key in keys if key in removals), None)
            if removal and _is_reachable(change.base, removal.path, source.path):
                yield _claim(subject, source, line, removal)
                break


def _removals(subject: Subject) -> Iterator[_Removal]:
    change = subject.change
    for file in change.files.values():
        if not (file.old and file.old.is_file and file.old.path.endswith(".py")) or is_broken_on_purpose(file.old.path):
            continue
        path, stem = file.old.path, file.old.path.removesuffix(".py").removesuffix("/__init__")
        if path not in change.head.entries:
            if not any(
                other.startswith((f"{stem}/", f"{stem}.")) and other.endswith((".py", ".pyx", ".pyi"))
                for other in change.head.entries
            ):
                yield _Removal(path, None, 1)
        elif path in subject.discovery.reviewable and not _MAKES_NAMES_AT_RUN_TIME.search(
            text := change.head.source(path).text
        ):
            for row in subject.patch(path):
                found = _TOP_LEVEL.match(row.text) if row.sign == "-" else None
                # If the word still stands anywhere in the file, it may be bound in a way that we do not follow.
                if (
                    found
                    and not re.search(rf"\b{found[1] or found[2]}\b", text)
                    and not _is_submodule(change.head, stem, found[1] or found[2])
                ):
                    yield _Removal(path, found[1] or found[2], row.number)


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
