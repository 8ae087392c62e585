"""Splits Markdown into sections, and finds its imports and its code."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it import MarkdownIt

_CODE_SPAN = re.compile(r"(`{1,3})(?:(?!\1).)+\1")
_IMPORT = re.compile(r"(?<![^\s(*_\[])@((?:\\ |[\w./~+-])*[^\W_])")


@dataclass(frozen=True)
class Block:
    """A paragraph, an item of a list, a row of a table or a block of code, with the blank lines after it."""

    text: str
    language: str | None = None
    """For code, the language on its fence, which may be empty."""

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("<!--") and not self.text.partition("-->")[2].strip()

    @property
    def imports(self) -> list[str]:
        if self.language is not None or self.is_comment:
            return []
        return [path.replace("\\ ", " ") for path in _IMPORT.findall(_CODE_SPAN.sub("`", self.text))]

    @property
    def is_only_imports(self) -> bool:
        return bool(self.imports) and not _IMPORT.sub("", self.text).strip("-* \n")


@dataclass(eq=False)
class Section:
    """A heading and its blocks, up to the next heading of any level."""

    heading: str = ""
    """The heading as it is written, with its marks."""
    title: str = ""
    level: int = 0
    parent: "Section | None" = None
    blocks: list[Block] = field(default_factory=list)

    @property
    def parents(self) -> list["Section"]:
        """Returns the sections that contain this one, the outermost first."""
        return [*self.parent.parents, self.parent] if self.parent else []


def sections_of(text: str) -> list[Section]:
    """Returns the sections in order. The first has no heading, and holds what comes before all others."""
    lines = text.split("\n")
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    starts = {}
    for index, token in enumerate(tokens):
        is_code = token.type in ("fence", "code_block")
        if token.map and (token.level == 0 or is_code or token.type in ("list_item_open", "tr_open")):
            starts[token.map[0]] = index
    sections = [Section()]
    for start, end in pairwise([*sorted(starts), len(lines)]):
        token, written = tokens[starts[start]], "\n".join(lines[start:end]) + "\n"
        if token.type == "heading_open":
            parent, level = sections[-1], int(token.tag[1])
            while parent.parent and parent.level >= level:
                parent = parent.parent
            sections.append(Section(written.strip(), tokens[starts[start] + 1].content, level, parent))
        else:
            sections[-1].blocks.append(Block(written, token.info if token.type in ("fence", "code_block") else None))
    return sections
