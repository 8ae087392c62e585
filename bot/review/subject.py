"""The change under review, with what every step needs to know about it worked out once."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from bot.data import clip, count, digest
from bot.repo.change import Change
from bot.repo.outline import Function
from bot.repo.patch import Row, patch_of
from bot.review.discovery import Discovery, discover
from bot.review.exemptions import Exemptions
from bot.review.findings import Earlier

RULES_FOLDER = ".dagflow/rules/"
MAX_DESCRIPTION_CHARS = 4_000
MAX_RULES_CHARS = 20_000
MAX_LISTED_FILES = 400
_COMMON_NAME_DEFINITIONS = 3


class Subject:
    def __init__(self, change: Change, ignore: Sequence[str], earlier: Sequence[Earlier] = ()) -> None:
        self.change, self.earlier = change, earlier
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
    def rules(self) -> str:
        tip = self.change.tip
        paths = [path for path in tip.entries if path.startswith(RULES_FOLDER) and path.endswith(".md")]
        texts = [f"From {path}:\n{(tip.raw(path) or b'').decode('utf-8-sig', 'replace').strip()}" for path in paths]
        return clip(self.change.mask("\n\n".join(texts)), MAX_RULES_CHARS) or "(The team has written none.)"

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

    def functions_changed(self, path: str) -> list[Function]:
        if not self.discovery.reviewable[path].new:
            return []
        # A removal counts for the line before it, which is in the function even if the last line went.
        lines = sorted(row.at - (row.sign == "-") for row in self.patch(path) if row.changed)
        functions = self.change.head.source(path).outline.functions
        return [f for f in functions if f.name and bisect_left(lines, f.start) < bisect_right(lines, f.end)]

    def definitions_used(self, path: str, rows: Sequence[Row]) -> list[str]:
        """The text of each function that these changed rows name: in their own file, or changed in another."""
        if not self.discovery.reviewable[path].new:
            return []
        source = self.change.head.source(path)
        names = set(re.findall(r"\w+", "\n".join(row.text for row in rows if row.changed)))
        own = ["\n".join(source.between(f.start, f.end)) for f in source.outline.functions if f.name in names]
        return own + [
            text
            for name in sorted(names & self._changed_definitions.keys())
            for text in self._changed_definitions[name]
        ]

    @cached_property
    def _changed_definitions(self) -> dict[str, list[str]]:
        texts = defaultdict(list)
        for path in self.discovery.reviewable:
            for function in self.functions_changed(path):
                texts[function.name].append(digest(self.change.head.source(path).between(function.start, function.end)))
        # A name such as `__init__` says nothing about which definition is meant.
        return {name: found for name, found in texts.items() if len(found) <= _COMMON_NAME_DEFINITIONS}


def unnumbered(rows: Sequence[Row]) -> str:
    return "\n".join(row.sign + row.text for row in rows)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")
