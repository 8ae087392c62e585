"""`produces`: the files that a node must write. The engine checks them itself, whatever the node says."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from bot.data import Json
from bot.engine.notes import ProducedFile
from bot.errors import Failure
from bot.spec import patterns
from bot.spec.model import Node
from bot.spec.templates import template

MAX_CHECKED_BYTES = 20_000_000
Stamps = dict[str, list[int] | None]


def stamps(root: Path | None, node: Node, scope: Json) -> Stamps:
    """Returns a stamp of each file before the node runs, to notice later if the node did not write it."""
    found: Stamps = {}
    for product in node.produces:
        found[product.path] = None
        with suppress(Failure, OSError, ValueError):
            found[product.path] = _stamp(root / template(product.path).fill(scope)) if root else None
    return found


def observe(root: Path | None, node: Node, scope: Json, before: Stamps) -> list[ProducedFile]:
    """Checks the files that the node must produce, and raises Failure for the first that is wrong."""
    produced = []
    for product in node.produces:
        name = template(product.path).fill(scope)
        try:
            path = _located(root, name)
            if _stamp(path) == before.get(product.path):
                raise Failure("it was there before, and was not written")
            _check(path, product.check)
            with path.open("rb") as file:
                sha = hashlib.file_digest(file, "sha256").hexdigest()
        except (Failure, OSError, ValueError, RuntimeError) as error:
            raise Failure(f"it should produce {name}, but {error}") from error
        produced.append(ProducedFile(path=name, check=product.check, bytes=path.stat().st_size, sha256=sha))
    return produced


def _located(root: Path | None, name: str) -> Path:
    if root is None:
        raise Failure("only a command or an agent with a 'writeSet' can write here")
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()):
        raise Failure("that leads outside the workspace")
    if not path.is_file():
        raise Failure("there is no such file")
    return path


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size]


def _check(path: Path, check: str) -> None:
    size = path.stat().st_size
    if check == "nonEmpty" and not size:
        raise Failure("it is empty")
    if check in ("exists", "nonEmpty"):
        return
    if size > MAX_CHECKED_BYTES:
        raise Failure("it is over 20 MB, which is too large to check")
    text = path.read_text("utf-8-sig", "replace")
    if check == "json":
        try:
            json.loads(text)
        except ValueError as error:
            raise Failure(f"it is not JSON ({error})") from error
    elif not patterns.found(f"(?m){check.removeprefix('grep:')}", text):
        raise Failure(f"nothing in it matches {check.removeprefix('grep:')}")
