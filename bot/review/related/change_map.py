"""Splits a change into chunks and finds each chunk's related code. Bundles, prompts and cache keys come from it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from bot.code.languages import is_prose, is_test
from bot.code.source import parsed_together
from bot.credentials import MASK
from bot.data import digest
from bot.review.context import ReviewContext, unnumbered
from bot.review.files.chunks import DiffChunk, chunks_of, render
from bot.review.files.reverts import Revert, reverts_since
from bot.review.findings import Commits
from bot.review.related.changed_symbols import ChangedSymbols, symbols_in
from bot.review.related.changes_on_base import ChangesOnBase, changes_on_base
from bot.review.related.explorer import Explorer
from bot.review.related.fitting import fit
from bot.review.related.relations import Relations
from bot.review.related.symbol_index import SymbolIndex

LEAST_RELATED_CHARS = 3_000
MOST_RELATED_CHARS = 9_000
"""A bundle's room for related code grows from the least to the most with its changed lines."""
_RELATED_CHARS_A_LINE = 25
ALIKE_FILES = 10
"""When this many files have exactly the same edit, only one of them is reviewed."""
_ALIKE_EDIT_LINES = 40


class ChangeMap:
    def __init__(self, context: ReviewContext, last_read: Commits | None = None, ignore: Sequence[str] = ()) -> None:
        self.context, self._last_read, self._ignore = context, last_read, ignore
        self._keys: dict[DiffChunk, str] = {}
        self._symbols: dict[DiffChunk, ChangedSymbols] = {}

    @cached_property
    def chunks(self) -> dict[str, list[DiffChunk]]:
        """Returns each file's chunks. A file whose edit is reviewed in another file is left out."""
        context = self.context
        heads = (context.change.head.source(path) for path, file in context.discovery.reviewable.items() if file.new)
        for source in parsed_together(heads):  # This work overlaps with parsing the next file.
            for chunk in chunks_of(context, source.path):
                self._symbols_of(chunk)
        chunks = {path: list(chunks_of(context, path)) for path in context.discovery.reviewable}
        for first, *others in self._alike():
            chunks[first] = [DiffChunk(path=first, start=0, stop=len(context.patch(first)), also=tuple(others))]
            for path in others:
                del chunks[path]
        return chunks

    @cached_property
    def symbol_index(self) -> SymbolIndex:
        change = self.context.change
        return SymbolIndex(change.head, {path: self._symbols_in(path) for path in self.chunks}, change.vendor_folders)

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.context, self.symbol_index)

    @property
    def notes(self) -> list[str]:
        """Returns a note for each search of the repository that stopped at its size limit."""
        return [*self.symbol_index.notes, *self.context.discovery.mentions.notes]

    @cached_property
    def reverts(self) -> list[Revert]:
        return reverts_since(self.context, self._last_read, self._ignore)

    def is_due_again(self, chunk: DiffChunk) -> bool:
        """Says whether the base branch changed something that relates to the chunk and is not in its cache key.

        That is a setting that it reads, code that reads one that it sets, or another use of a changed definition that
        it uses. In the last case, the chunk shows how that use has to be adapted.
        """
        edits = self.relations.edits_of(chunk.path, chunk.rows(self.context))
        return self.relations.share_a_callee(edits, self._on_base.users) or any(
            self._on_base.keys_affect(edit, self.symbol_index.open(chunk.path)) for edit in edits
        )

    @cached_property
    def _on_base(self) -> ChangesOnBase:
        return changes_on_base(self.context.change, self._last_read)

    def files_used_by(self, path: str) -> set[str]:
        """Returns the other changed files that define names which this file's changed lines use."""
        names = {name for symbols in self._symbols_in(path) for name in symbols.depends_on}
        defining = {source.path for name in names for source, _ in self.symbol_index.definitions(name, path)}
        return (defining & self.chunks.keys()) - {path}

    def key(self, chunk: DiffChunk) -> str:
        """Returns the chunk's cache key: a digest of what its review depends on, but not prompts or line numbers."""
        if chunk not in self._keys:
            context, lines, symbols = self.context, chunk.rows(self.context), self._symbols_of(chunk)
            # An edit inside a masked value does not show in the diff lines.
            masked = any(MASK in line.text for line in lines if line.changed)
            hidden = [entry.sha for entry in context.change.files[chunk.path].sides] if masked else []
            used = []
            for name in symbols.depends_on:
                for source, definition in self.symbol_index.definitions(name, chunk.path):
                    counts_whole = definition.is_function or definition.end < definition.start + 30
                    end = definition.end if counts_whole else definition.start
                    used.append((name, source.between(definition.start, end)))
            if symbols.inside and (file := self.symbol_index.open(chunk.path)):
                used += [("", file.between(function.start, function.end)) for function in symbols.inside]
            rules = context.rulebook.scoped_to([chunk.path])
            copies = [edit for path in chunk.also for edit in self.relations.edits_of(path, context.patch(path))]
            related = self.relations.digest_of([*self.relations.edits_of(chunk.path, lines), *copies])
            self._keys[chunk] = digest(
                chunk.path, chunk.also, context.facts(chunk.path), unnumbered(lines), hidden, used, related, rules
            )
        return self._keys[chunk]

    def brief(self, chunks: Sequence[DiffChunk]) -> dict[str, str]:
        """Returns the parts of a reviewer's prompt for these chunks: the diff, related code, rules and commits."""
        context = self.context
        diff = render(context, chunks)
        shown: dict[str, set[int]] = defaultdict(set)
        for chunk in chunks:
            shown[chunk.path].update(line.number for line in chunk.rows(context) if line.sign in "+ ")
        lines = sum(_weight(context, chunk) for chunk in chunks)
        room = min(LEAST_RELATED_CHARS + int(_RELATED_CHARS_A_LINE * lines), MOST_RELATED_CHARS)
        symbols = [(chunk.path, self._symbols_of(chunk)) for chunk in chunks]
        related = fit(Explorer(self.symbol_index, shown).scores(symbols), shown, room)
        rules = context.rulebook.scoped_to([chunk.path for chunk in chunks])
        commits = context.commit_messages(path for chunk in chunks for path in (chunk.path, *chunk.also))
        return {"diff": diff, "related": related or "(None was found.)", "rules": rules, "commits": commits}

    def _symbols_in(self, path: str) -> list[ChangedSymbols]:
        return [self._symbols_of(chunk) for chunk in self.chunks[path]]

    def _symbols_of(self, chunk: DiffChunk) -> ChangedSymbols:
        if chunk not in self._symbols:
            context = self.context
            source = context.change.head.source(chunk.path) if context.discovery.reviewable[chunk.path].new else None
            self._symbols[chunk] = symbols_in(chunk.path, chunk.rows(context), source)
        return self._symbols[chunk]

    def _alike(self) -> list[list[str]]:
        groups = defaultdict(list)
        for path, file in self.context.discovery.reviewable.items():
            changed = [line for line in self.context.patch(path) if line.changed]
            is_a_small_edit = file.how == "modified" and 0 < len(changed) <= _ALIKE_EDIT_LINES
            if is_a_small_edit and MASK not in (edit := unnumbered(changed)):
                groups[edit, self.context.facts(path), self.context.rulebook.scoped_to([path])].append(path)
        return [sorted(paths, key=is_test) for paths in groups.values() if len(paths) >= ALIKE_FILES]


def _weight(context: ReviewContext, chunk: DiffChunk) -> float:
    """Counts a chunk's changed lines. Those of tests count for little, and those of prose for nothing."""
    weight = 0 if is_prose(chunk.path) else 0.2 if is_test(chunk.path) else 1
    return weight * (1 + sum(line.changed for line in chunk.rows(context)))
