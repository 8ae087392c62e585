"""Finds the `/dagflow` commands in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt

from bot.data import clip

MAX_IN_A_COMMENT = 20
MAX_TEXT_CHARS = 2_000

_COMMAND = re.compile(r"/dagflow(?![\w/.-])[\s:,]*(\S*)\s*(.*)", re.IGNORECASE | re.DOTALL)
_QUOTED_MAIL = re.compile(
    r"^(On .{0,300}\n?.{0,300}wrote:|-{2,} ?Original Message.*|_{10,}|-- |From: .*\n(Sent|Date|To): .*)\s*$",
    re.MULTILINE,
)
_HTML_QUOTE = re.compile(r"<(blockquote|pre|code|details)\b.*?(</\1>|\Z)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Command:
    verb: str
    """The word after `/dagflow`, in lower case. It may be no known command."""
    text: str

    @property
    def first(self) -> str:
        """Returns the first argument, as an id."""
        return "".join(self.text.split()[:1]).strip("`'\".,:;!#").lower()

    @property
    def names(self) -> list[str]:
        """Returns the arguments, as ids."""
        return [name for word in self.text.replace(",", " ").split() if (name := Command("", word).first)]

    @property
    def rest(self) -> str:
        return "".join(self.text.split(maxsplit=1)[1:])


def commands_in(body: str) -> list[Command]:
    """Returns the commands that start a line, and are not in a quote, a list, code, HTML or a quoted e-mail."""
    if "/dagflow" not in body.lower():
        return []
    found = []
    for line in _command_lines(_without_quoted_mail(body)):
        if parts := _COMMAND.match(line):
            text = clip(" ".join(parts[2].split()), MAX_TEXT_CHARS)
            found.append(Command(clip(parts[1].lower().rstrip(".,:;!"), 16) or "help", text))
    return found[:MAX_IN_A_COMMENT]


def own_words(body: str) -> str:
    """Returns the text of a comment without its quotes, its code, its HTML and any quoted e-mail."""
    words, depth = [], 0
    for token in MarkdownIt("commonmark").parse(_HTML_QUOTE.sub(" ", _without_quoted_mail(body))):
        depth += token.nesting if token.tag == "blockquote" else 0
        words += [span.content for span in token.children or [] if span.type == "text" and not depth]
    return " ".join(words)


def _without_quoted_mail(body: str) -> str:
    own = _QUOTED_MAIL.split(body.replace("\r\n", "\n"), maxsplit=1)[0]
    return _HTML_QUOTE.sub(lambda quoted: quoted[0] if "\n" not in quoted[0] else "<>", own)


def _command_lines(text: str) -> Iterator[str]:
    # Without setext headings, a signature's "--" under a command does not turn it into a title.
    for opening, token in pairwise(MarkdownIt("commonmark").disable("lheading").parse(text)):
        if opening.type != "paragraph_open" or opening.level or not token.children:
            continue
        starts = [
            token.children[0],
            *(b for a, b in pairwise(token.children) if "break" in a.type),
        ]
        plain = sum(start.type == "text" and bool(_COMMAND.match(start.content.lstrip())) for start in starts)
        lines = re.split(r"(?im)^[^\S\n]*(?=/dagflow)", token.content)[1:]
        if plain < len(lines):
            continue  # One of them is inside a code span or a tag that runs over several lines.
        for line in lines:
            if line is lines[-1] and token.map and re.match(r"(?i)/dagflow\W+reject\b", line):
                yield "\n".join([line, *_reason_in(text.split("\n")[token.map[1] :])])
            elif re.match(r"(?i)/dagflow\W+(ask|focus|remember|reject)", line):
                yield line
            else:
                yield line.partition("\n")[0]


def _reason_in(lines: list[str]) -> list[str]:
    """Returns the lines up to the next command, without those that quote others."""
    before = takewhile(lambda line: not _COMMAND.match(line.lstrip()), lines)
    return [line for line in before if not line.lstrip().startswith(">")]
