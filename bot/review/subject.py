"""The change under review, with what every step needs to know about it worked out once."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.data import clip, count, digest
from bot.repo.change import Change
from bot.repo.outline import Definition
from bot.repo.patch import Row, patch_of
from bot.review.diagnostic import Analyzer
from bot.review.discovery import Discovery, discover
from bot.review.exemptions import Exemptions
from bot.review.findings import Earlier
from bot.review.rules import Rulebook
from bot.review.sarif import Imported

MAX_DESCRIPTION_CHARS = 6_000
MAX_LISTED_FILES = 400


@dataclass(frozen=True)
class Extras:
    """What comes into a review from outside the change."""

    earlier: Sequence[Earlier] = ()
    imported: Sequence[Imported] = ()
    analyzers: Mapping[str, Analyzer] = field(default_factory=dict)


class Subject:
    def __init__(self, change: Change, ignore: Sequence[str], extras: Extras | None = None) -> None:
        self.change, self.extras = change, extras or Extras()
        self._ignore = ignore
        self._patches: dict[str, list[Row]] = {}

    @cached_property
    def discovery(self) -> Discovery:
        return discover(self.change, Exemptions(self.change, self._ignore))

    def patch(self, path: str) -> list[Row]:
        """No rows for a file that is not under review."""
        if path not in self._patches:
            file = self.discovery.reviewable.get(path)
            self._patches[path] = patch_of(self.change, file) if file else []
        return self._patches[path]

    @cached_property
    def description(self) -> str:
        """Quoted line by line, so that the author's text cannot pose as part of the prompt."""
        text = clip(self.change.mask(self.change.span.description), MAX_DESCRIPTION_CHARS)
        return "\n".join(f"> {line}" for line in text.splitlines() if line.strip()) or "(The author gave none.)"

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.change.tip, list(self.change.files))

    @cached_property
    def file_list(self) -> str:
        rows = []
        for path, file in list(self.change.files.items())[:MAX_LISTED_FILES]:
            account = self.discovery.left_out.get(path)
            note = f"{file.how}; not shown: {account.reason}" if account else file.how
            rows.append(f"- {one_line(f'{path} ({note})')}")
        more = len(self.change.files) - len(rows)
        return "\n".join(rows + ([f"- and {count(more, 'more file')}"] if more else []))

    @cached_property
    def fingerprint(self) -> str:
        """Differs when any patch does, but not when lines only move."""
        return digest([(path, unnumbered(self.patch(path))) for path in self.discovery.reviewable])

    def functions_changed(self, path: str) -> list[Definition]:
        if not self.discovery.reviewable[path].new:
            return []
        lines = sorted(row.counts_for for row in self.patch(path) if row.changed)
        functions = self.change.head.source(path).outline.definitions
        return [
            f
            for f in functions
            if f.is_function and f.name and bisect_left(lines, f.start) < bisect_right(lines, f.end)
        ]


def unnumbered(rows: Sequence[Row]) -> str:
    return "\n".join(row.sign + row.text for row in rows)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")
