"""A change cut into pieces, with what each leads to. These facts give the map, the bundles and the keys for reuse."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from bot.code.languages import is_prose, is_test
from bot.code.source import parsed_together
from bot.credentials import MASK
from bot.data import digest
from bot.git.patch import DiffLine, plain
from bot.review.context import ReviewContext, unnumbered
from bot.review.files.chunks import DiffChunk, chunks_of, render, size_of, state_of
from bot.review.files.reverts import Revert, reverts_since
from bot.review.findings import Commits
from bot.review.related.changed_symbols import ChangedSymbols, symbols_in
from bot.review.related.explorer import Explorer
from bot.review.related.fitting import fit
from bot.review.related.relations import Relations
from bot.review.related.settings_on_base import KeysOnBase, keys_changed_on_base
from bot.review.related.symbol_index import SymbolIndex

SMALL_MAP_CHARS = 12_000
"""The map of a whole change, changed functions and imports included, may be this large, or twice its diff."""
LARGEST_MAP_CHARS = 16_000
ALIKE_FILES = 10
"""From this many files with the very same edit, one stands for all."""
_ALIKE_EDIT_ROWS = 40
_HEADING_CHARS = 400
"""For a file's name and imports."""


class ChangeMap:
    def __init__(self, context: ReviewContext, last_read: Commits | None = None, ignore: Sequence[str] = ()) -> None:
        self.context, self._last_read, self._ignore = context, last_read, ignore
        self._keys: dict[DiffChunk, str] = {}
        self._leads: dict[DiffChunk, ChangedSymbols] = {}

    @cached_property
    def chunks(self) -> dict[str, list[DiffChunk]]:
        """By file. Files whose edit is looked at in another file have none."""
        context = self.context
        heads = (context.change.head.source(path) for path, file in context.discovery.reviewable.items() if file.new)
        for source in parsed_together(heads):  # This much is done while the parser works on the next.
            for chunk in chunks_of(context, source.path):
                self._leads_of(chunk)
        chunks = {path: list(chunks_of(context, path)) for path in context.discovery.reviewable}
        for first, *others in self._alike():
            chunks[first] = [DiffChunk(path=first, start=0, stop=len(context.patch(first)), also=tuple(others))]
            for path in others:
                del chunks[path]
        return chunks

    @cached_property
    def symbol_index(self) -> SymbolIndex:
        change = self.context.change
        return SymbolIndex(change.head, {path: self._leads_in(path) for path in self.chunks}, change.vendor_folders)

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.context, self.symbol_index)

    @cached_property
    def reverts(self) -> list[Revert]:
        return reverts_since(self.context, self._last_read, self._ignore)

    def is_due_again(self, chunk: DiffChunk) -> bool:
        """Says whether the base branch has changed a setting that the piece reads, or a reader of one that it sets."""
        edits = self.relations.edits_of(chunk.path, chunk.rows(self.context))
        return any(self._keys_on_base.concern(edit, self.symbol_index.open(chunk.path)) for edit in edits)

    @cached_property
    def _keys_on_base(self) -> KeysOnBase:
        return keys_changed_on_base(self.context.change, self._last_read)

    def files_used_by(self, path: str) -> set[str]:
        """The other changed files that define what this one's changed lines rely on."""
        names = {name for symbols in self._leads_in(path) for name in symbols.depends_on}
        defining = {source.path for name in names for source, _ in self.symbol_index.definitions(name, path)}
        return (defining & self.chunks.keys()) - {path}

    def key(self, chunk: DiffChunk) -> str:
        """All that a reviewer's findings on it depend on, apart from the prompt. Line numbers are left out."""
        if chunk not in self._keys:
            context, rows = self.context, chunk.rows(self.context)
            # An edit inside a masked value does not show in the rows.
            masked = any(MASK in row.text for row in rows if row.changed)
            hidden = [entry.sha for entry in context.change.files[chunk.path].sides] if masked else []
            used = [
                (
                    name,
                    source.between(
                        each.start, each.end if each.is_function or each.end < each.start + 30 else each.start
                    ),
                )
                for name in self._leads_of(chunk).depends_on
                for source, each in self.symbol_index.definitions(name, chunk.path)
            ]
            own = self.symbol_index.open(chunk.path)
            used += [("", own.between(each.start, each.end)) for each in self._leads_of(chunk).inside if own]
            rules = context.rulebook.scoped_to([chunk.path])
            twins = [edit for path in chunk.also for edit in self.relations.edits_of(path, context.patch(path))]
            related = self.relations.digest_of([*self.relations.edits_of(chunk.path, rows), *twins])
            self._keys[chunk] = digest(
                chunk.path, chunk.also, state_of(context, chunk.path), unnumbered(rows), hidden, used, related, rules
            )
        return self._keys[chunk]

    def brief(self, chunks: Sequence[DiffChunk]) -> dict[str, str]:
        """What a reviewer of these pieces is shown."""
        context = self.context
        diff = render(context, chunks)
        shown: dict[str, set[int]] = defaultdict(set)
        for chunk in chunks:
            shown[chunk.path].update(row.number for row in chunk.rows(context) if row.sign in "+ ")
        # Tests and prose leave their share of the room to the code.
        share = sum(_claim_to_room(context, chunk) for chunk in chunks) / (self._claims_to_room or 1)
        room = min(int(self._spare_chars * share), LARGEST_MAP_CHARS if share > 0.1 else LARGEST_MAP_CHARS // 3)
        symbols = [(chunk.path, self._leads_of(chunk)) for chunk in chunks]
        related = fit(Explorer(self.symbol_index, shown).scores(symbols), shown, room) if room > 200 else ""
        rules = context.rulebook.scoped_to([chunk.path for chunk in chunks])
        return {"diff": diff, "related": related or "(None was found.)", "rules": rules}

    @cached_property
    def _spare_chars(self) -> int:
        """What is left for related code once the changed functions and their imports are shown."""
        diff = sum(_plain_diff_chars(self.context.patch(path)) for path in self.chunks)
        shown = sum(size_of(self.context.patch(path)) + _HEADING_CHARS for path in self.chunks)
        return max(2 * diff, SMALL_MAP_CHARS) - (shown - diff)

    @cached_property
    def _claims_to_room(self) -> float:
        return sum(_claim_to_room(self.context, chunk) for chunks in self.chunks.values() for chunk in chunks)

    def _leads_in(self, path: str) -> list[ChangedSymbols]:
        return [self._leads_of(chunk) for chunk in self.chunks[path]]

    def _leads_of(self, chunk: DiffChunk) -> ChangedSymbols:
        if chunk not in self._leads:
            context = self.context
            source = context.change.head.source(chunk.path) if context.discovery.reviewable[chunk.path].new else None
            self._leads[chunk] = symbols_in(chunk.path, chunk.rows(context), source)
        return self._leads[chunk]

    def _alike(self) -> list[list[str]]:
        groups = defaultdict(list)
        for path, file in self.context.discovery.reviewable.items():
            changed = [row for row in self.context.patch(path) if row.changed]
            if (
                file.how == "modified"
                and 0 < len(changed) <= _ALIKE_EDIT_ROWS
                and MASK not in (edit := unnumbered(changed))
            ):
                groups[edit, state_of(self.context, path), self.context.rulebook.scoped_to([path])].append(path)
        return [sorted(paths, key=is_test) for paths in groups.values() if len(paths) >= ALIKE_FILES]


def _claim_to_room(context: ReviewContext, chunk: DiffChunk) -> float:
    weight = 0.01 if is_prose(chunk.path) else 0.2 if is_test(chunk.path) else 1
    return weight * (1 + sum(row.changed for row in chunk.rows(context)))


def _plain_diff_chars(rows: Sequence[DiffLine]) -> int:
    return sum(len(row.text) + 2 for row in plain(rows))
