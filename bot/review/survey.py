"""A change cut into pieces, with what each leads to. These facts give the map, the bundles and the keys for reuse."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from bot.data import digest
from bot.repo.credentials import MASK
from bot.repo.languages import is_prose, is_test
from bot.repo.patch import Row, plain
from bot.repo.source import parsed_together
from bot.review.atlas import Atlas
from bot.review.findings import Commits
from bot.review.fitting import fit
from bot.review.leads import Leads, leads_of
from bot.review.pieces import Piece, pieces_of, render, size_of, state_of
from bot.review.related import Explorer
from bot.review.relations import Relations
from bot.review.reverts import Revert, reverts_since
from bot.review.settings_on_base import KeysOnBase, keys_changed_on_base
from bot.review.subject import Subject, unnumbered

SMALL_MAP_CHARS = 12_000
"""The map of a whole change, changed functions and imports included, may be this large, or twice its diff."""
LARGEST_MAP_CHARS = 16_000
ALIKE_FILES = 10
"""From this many files with the very same edit, one stands for all."""
_ALIKE_EDIT_ROWS = 40
_HEADING_CHARS = 400
"""For a file's name and imports."""


class Survey:
    def __init__(self, subject: Subject, last_read: Commits | None = None, ignore: Sequence[str] = ()) -> None:
        self.subject, self._last_read, self._ignore = subject, last_read, ignore
        self._keys: dict[Piece, str] = {}
        self._leads: dict[Piece, Leads] = {}

    @cached_property
    def pieces(self) -> dict[str, list[Piece]]:
        """By file. Files whose edit is looked at in another file have none."""
        subject = self.subject
        heads = (subject.change.head.source(path) for path, file in subject.discovery.reviewable.items() if file.new)
        for source in parsed_together(heads):  # This much is done while the parser works on the next.
            for piece in pieces_of(subject, source.path):
                self._leads_of(piece)
        pieces = {path: list(pieces_of(subject, path)) for path in subject.discovery.reviewable}
        for first, *others in self._alike():
            pieces[first] = [Piece(path=first, start=0, stop=len(subject.patch(first)), also=tuple(others))]
            for path in others:
                del pieces[path]
        return pieces

    @cached_property
    def atlas(self) -> Atlas:
        change = self.subject.change
        return Atlas(change.head, {path: self._leads_in(path) for path in self.pieces}, change.vendor_folders)

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.subject, self.atlas)

    @cached_property
    def reverts(self) -> list[Revert]:
        return reverts_since(self.subject, self._last_read, self._ignore)

    def is_due_again(self, piece: Piece) -> bool:
        """Says whether the base branch has changed a setting that the piece reads, or a reader of one that it sets."""
        edits = self.relations.edits_of(piece.path, piece.rows(self.subject))
        return any(self._keys_on_base.concern(edit, self.atlas.open(piece.path)) for edit in edits)

    @cached_property
    def _keys_on_base(self) -> KeysOnBase:
        return keys_changed_on_base(self.subject.change, self._last_read)

    def files_used_by(self, path: str) -> set[str]:
        """The other changed files that define what this one's changed lines rely on."""
        names = {name for leads in self._leads_in(path) for name in leads.depends_on}
        defining = {source.path for name in names for source, _ in self.atlas.definitions(name, path)}
        return (defining & self.pieces.keys()) - {path}

    def key(self, piece: Piece) -> str:
        """All that a reviewer's findings on it depend on, apart from the prompt. Line numbers are left out."""
        if piece not in self._keys:
            subject, rows = self.subject, piece.rows(self.subject)
            # An edit inside a masked value does not show in the rows.
            masked = any(MASK in row.text for row in rows if row.changed)
            hidden = [entry.sha for entry in subject.change.files[piece.path].sides] if masked else []
            used = [
                (
                    name,
                    source.between(
                        each.start, each.end if each.is_function or each.end < each.start + 30 else each.start
                    ),
                )
                for name in self._leads_of(piece).depends_on
                for source, each in self.atlas.definitions(name, piece.path)
            ]
            own = self.atlas.open(piece.path)
            used += [("", own.between(each.start, each.end)) for each in self._leads_of(piece).inside if own]
            rules = subject.rulebook.scoped_to([piece.path])
            twins = [edit for path in piece.also for edit in self.relations.edits_of(path, subject.patch(path))]
            related = self.relations.digest_of([*self.relations.edits_of(piece.path, rows), *twins])
            self._keys[piece] = digest(
                piece.path, piece.also, state_of(subject, piece.path), unnumbered(rows), hidden, used, related, rules
            )
        return self._keys[piece]

    def brief(self, pieces: Sequence[Piece]) -> dict[str, str]:
        """What a reviewer of these pieces is shown."""
        subject = self.subject
        diff = render(subject, pieces)
        shown: dict[str, set[int]] = defaultdict(set)
        for piece in pieces:
            shown[piece.path].update(row.number for row in piece.rows(subject) if row.sign in "+ ")
        # Tests and prose leave their share of the room to the code.
        share = sum(_claim_to_room(subject, piece) for piece in pieces) / (self._claims_to_room or 1)
        room = min(int(self._spare_chars * share), LARGEST_MAP_CHARS if share > 0.1 else LARGEST_MAP_CHARS // 3)
        leads = [(piece.path, self._leads_of(piece)) for piece in pieces]
        related = fit(Explorer(self.atlas, shown).scores(leads), shown, room) if room > 200 else ""
        rules = subject.rulebook.scoped_to([piece.path for piece in pieces])
        return {"diff": diff, "related": related or "(None was found.)", "rules": rules}

    @cached_property
    def _spare_chars(self) -> int:
        """What is left for related code once the changed functions and their imports are shown."""
        diff = sum(_plain_diff_chars(self.subject.patch(path)) for path in self.pieces)
        shown = sum(size_of(self.subject.patch(path)) + _HEADING_CHARS for path in self.pieces)
        return max(2 * diff, SMALL_MAP_CHARS) - (shown - diff)

    @cached_property
    def _claims_to_room(self) -> float:
        return sum(_claim_to_room(self.subject, piece) for pieces in self.pieces.values() for piece in pieces)

    def _leads_in(self, path: str) -> list[Leads]:
        return [self._leads_of(piece) for piece in self.pieces[path]]

    def _leads_of(self, piece: Piece) -> Leads:
        if piece not in self._leads:
            subject = self.subject
            source = subject.change.head.source(piece.path) if subject.discovery.reviewable[piece.path].new else None
            self._leads[piece] = leads_of(piece.path, piece.rows(subject), source)
        return self._leads[piece]

    def _alike(self) -> list[list[str]]:
        groups = defaultdict(list)
        for path, file in self.subject.discovery.reviewable.items():
            changed = [row for row in self.subject.patch(path) if row.changed]
            if (
                file.how == "modified"
                and 0 < len(changed) <= _ALIKE_EDIT_ROWS
                and MASK not in (edit := unnumbered(changed))
            ):
                groups[edit, state_of(self.subject, path), self.subject.rulebook.scoped_to([path])].append(path)
        return [sorted(paths, key=is_test) for paths in groups.values() if len(paths) >= ALIKE_FILES]


def _claim_to_room(subject: Subject, piece: Piece) -> float:
    weight = 0.01 if is_prose(piece.path) else 0.2 if is_test(piece.path) else 1
    return weight * (1 + sum(row.changed for row in piece.rows(subject)))


def _plain_diff_chars(rows: Sequence[Row]) -> int:
    return sum(len(row.text) + 2 for row in plain(rows))
