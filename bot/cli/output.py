"""Prints results on stdout."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.console import Console, RenderableType

from bot.data import Json
from bot.engine.events import Outcome
from bot.review.render.escaping import printable
from bot.spec import diagram

EXIT_CODES = {Outcome.PASSED: 0, Outcome.BLOCKED: 1, Outcome.INCOMPLETE: 3, Outcome.WAITING: 4}
_UNWRAPPED = 10_000


def print_json(value: Json) -> None:
    print(json.dumps(value, indent=2))


def show(renderable: RenderableType) -> None:
    """Prints with wrapping and colours on a terminal. In a pipe each paragraph stays on one line, for grep."""
    if sys.stdout.isatty():
        console = Console()
        console.print(renderable, width=min(console.width, 120))
        return
    console = Console(width=_UNWRAPPED)
    with console.capture() as captured:
        console.print(renderable)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def say(text: str, file: TextIO | None = None) -> None:
    print(printable(text), file=file)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    cells = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def print_graph(boxes: Sequence[diagram.Box], form: str) -> None:
    if form == "json":
        print_json(list(_as_data(boxes)))
    else:
        say(diagram.as_mermaid(boxes) if form == "mermaid" else diagram.as_text(boxes))


def _as_data(boxes: Sequence[diagram.Box]) -> Iterator[Json]:
    for box in boxes:
        more = {"status": box.status, "inside": [list(_as_data(inner)) for _, inner in box.groups]}
        head = {"id": box.node.id, "type": box.node.type, "dependsOn": box.node.depends_on}
        yield head | {key: value for key, value in more.items() if value}
