"""Extracts the source of a Jupyter notebook's cells, with the line number that each line has in the file."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

CELL_MARK = "# %% "
LINE_BREAK = " ⏎ "
"""Separates lines of source that are on the same line of the file."""
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],]')


class CellLine(NamedTuple):
    number: int
    text: str


def cell_lines(text: str) -> list[CellLine] | None:
    """Returns a marker line and the source lines of each cell, or None if the text is not a notebook."""
    try:
        notebook = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        return None
    lines: list[CellLine] = []
    unfinished = None
    for place, number, token in _strings(text):
        match place:
            case ["cells", int(), "cell_type"]:
                lines.append(CellLine(number, f"{CELL_MARK}[{' '.join(_decoded(token).split())}]"))
                unfinished = None
            case ["cells", int(cell), "source"] | ["cells", int(cell), "source", int()]:
                *whole, rest = re.split(r"\r\n|\r|\n", _decoded(token))
                parts = [*whole, rest] if rest else whole
                if parts and unfinished == cell:  # Jupyter joins the strings, so this one continues the last line.
                    lines[-1] = CellLine(lines[-1].number, lines[-1].text + parts.pop(0))
                lines += [CellLine(number, part) for part in parts]
                unfinished = cell if rest else None if whole else unfinished
    return lines


def masked_cells(lines: Sequence[CellLine], mask: Callable[[str, str], str]) -> list[CellLine]:
    """Masks code as Python, and prose and shell commands as text. `mask` is given a file suffix and the text."""
    in_code, masked = True, list[CellLine]()

    def suffix(line: CellLine) -> str:
        nonlocal in_code
        if line.text.startswith(f"{CELL_MARK}["):
            in_code = line.text == f"{CELL_MARK}[code]"
        in_code = in_code and not line.text.startswith(("%%bash", "%%sh", "%%script", "%%sql", "%%writefile"))
        return "py" if in_code and not line.text.startswith(("!", "%")) else "txt"

    for kind, group in groupby(lines, key=suffix):
        numbers, texts = zip(*group, strict=True)
        masked += map(CellLine, numbers, mask(kind, "\n".join(texts)).split("\n"))
    return masked


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Rejects a repeated key, which could make the code that is shown differ from the code that Jupyter runs."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _decoded(token: str) -> str:
    """Decodes a JSON string. It escapes lone surrogates, which JSON allows and UTF-8 cannot encode."""
    return str(json.loads(token)).encode(errors="backslashreplace").decode()


def _strings(text: str) -> Iterator[tuple[list[str | int | None], int, str]]:
    """Yields each string value of valid JSON, with the keys and indexes that lead to it, and its line."""
    place: list[str | int | None] = []  # None means that an object's key comes next.
    number, counted = 1, 0
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token in ("{", "["):
            place.append(None if token == "{" else 0)
        elif token in ("}", "]"):
            place.pop()
        elif token == ",":
            place[-1] = place[-1] + 1 if isinstance(place[-1], int) else None
        elif place[-1] is None:
            place[-1] = json.loads(token)
        else:
            number, counted = number + text.count("\n", counted, found.start()), found.end()
            yield place, number, token
