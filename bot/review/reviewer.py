"""A reviewer's task: read what was not read before, in smaller parts if need be, and say exactly what was read."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.data import Json, digest
from bot.engine.host import Result
from bot.errors import Failure, Unanswered
from bot.llm.question import Question
from bot.repo.change import Change
from bot.review.bundles import Bundle
from bot.review.desk import Desk
from bot.review.fetched import Lookup, RecordingTools, Replay, without_line_numbers
from bot.review.findings import Claim, Claims
from bot.review.grounding import ground, parser
from bot.review.memory import question_key
from bot.review.pieces import Piece, halves
from bot.review.recall import pack, unpack

_BLANK = {"diff": "", "related": "", "rules": "", "reverts": ""}


async def review(desk: Desk) -> Result:
    item = desk.assignment.item
    if not (isinstance(item, dict) and "pieces" in item):
        return await _review_whole(desk)
    question = question_key(desk.subject, desk.assignment.prompt_for({**item, **_BLANK}), desk.model)
    reading = _Reading(desk, question, Replay(desk.tools))
    await reading.read(Bundle.model_validate(item).pieces, item.get("reverts", ""))
    output, notes = Claims(findings=reading.claims).to_json(), {"pieces": reading.account}
    if failures := reading.failures:
        raise Failure(str(failures[0]), retry=failures[0].retry and not reading.was_split, output=output, notes=notes)
    return Result(output, notes)


async def _review_whole(desk: Desk) -> Result:
    """A question about the change as a whole, such as how its bundles fit together."""
    subject, item = desk.subject, desk.assignment.item
    # Each patch has its own reviewer, so the pass across bundles is due again only when its outline changes.
    content = None if isinstance(item, dict) and "outline" in item else subject.fingerprint
    key = digest(question_key(subject, desk.assignment.prompt_for(item), desk.model), content)
    claims = await asyncio.to_thread(unpack, subject, desk.memory.get(key), Replay(desk.tools))
    if claims is None:
        claims, lookups = await _ask(desk, item)
        desk.memory.put(key, await asyncio.to_thread(pack, subject, claims, lookups))
    return Result(Claims(findings=claims).to_json())


@dataclass
class _Reading:
    desk: Desk
    question: str
    replay: Replay
    claims: list[Claim] = field(default_factory=list)
    account: list[dict[str, Json]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    was_split: bool = False

    async def read(self, pieces: Sequence[Piece], reverts: str, splits: int = 0) -> None:
        """Reads the pieces, and the text of what was taken back since the last round, unless they are remembered."""
        unread = []
        for piece in pieces:
            if not self.desk.survey.is_due_again(piece) and await self._recall(self._key(piece)):
                self._note(piece, "reused")
            else:
                unread.append(piece)
        reverts_key = digest(self.question, without_line_numbers(reverts))
        reverts = "" if not reverts or await self._recall(reverts_key) else reverts
        if not (unread or reverts):
            return
        brief = await asyncio.to_thread(self.desk.survey.brief, unread)
        diff = "\n\n".join(filter(None, [brief["diff"], reverts]))
        item = {**Bundle(pieces=unread).to_json(), **brief, "diff": diff, "reverts": reverts}
        try:
            if self.desk.assignment.prompt_for(item) == self.desk.assignment.prompt_for({**item, "diff": ""}):
                raise Failure("the reviewer's prompt does not show the bundle's diff")
            claims, lookups = await _ask(self.desk, item)
        except Failure as failure:
            await self._recover(unread, reverts, failure, splits)
            return
        self.claims += claims
        owners = [self._owner(claim, unread) for claim in claims]
        # Any piece may have been judged by what was looked up, so each is remembered with all of it.
        for piece in unread:
            own = [claim for claim, owner in zip(claims, owners, strict=True) if owner is piece]
            await self._remember(self._key(piece), own, lookups)
            self._note(piece, "reviewed")
        if reverts:
            await self._remember(reverts_key, [] if unread else claims, lookups)

    async def _remember(self, key: str, claims: Sequence[Claim], lookups: Sequence[Lookup]) -> None:
        subject = self.desk.subject
        self.desk.memory.put(
            key, await asyncio.to_thread(pack, subject, claims, lookups) if claims else pack(subject, [], lookups)
        )

    async def _recover(self, pieces: list[Piece], reverts: str, failure: Failure, splits: int) -> None:
        may_split = isinstance(failure, Unanswered) and splits < failure.splits
        if may_split and pieces and (parts := halves(pieces)):
            self.was_split = True
            for part in parts:
                await self.read(part, reverts if part is parts[0] else "", splits + 1)
        else:
            self.failures.append(failure)
            self.claims += _sound_claims(self.desk, failure.output) if failure.output else []
            for piece in pieces:
                self._note(piece, "unreviewed", str(failure))

    async def _recall(self, key: str) -> bool:
        """Takes in the claims of an earlier reading, and says whether there is one that still holds."""
        packed = self.desk.memory.get(key)
        if not packed:
            return packed is not None
        claims = await asyncio.to_thread(unpack, self.desk.subject, packed, self.replay)
        self.claims += claims or []
        return claims is not None

    def _owner(self, claim: Claim, pieces: list[Piece]) -> Piece | None:
        """The piece that a claim is remembered with: the one it points into, or else one that it quotes."""

        def closeness(piece: Piece) -> tuple[bool, bool, bool]:
            inside = piece.path == claim.path and any(
                row.at == claim.start_line for row in piece.rows(self.desk.subject)
            )
            return inside, piece.path == claim.path, any(quote.path == piece.path for quote in claim.evidence)

        return max(pieces, key=closeness, default=None)

    def _key(self, piece: Piece) -> str:
        return digest(self.question, self.desk.survey.key(piece))

    def _note(self, piece: Piece, status: str, reason: str | None = None) -> None:
        self.account.append({**piece.to_json(), "status": status, "reason": reason})


async def _ask(desk: Desk, item: Json) -> tuple[list[Claim], list[Lookup]]:
    change, tools = desk.subject.change, RecordingTools(desk.tools) if desk.tools else None
    answer = await desk.ask(
        Question(desk.assignment.prompt_for(item), tools, _QuoteCritic(change), parser(change, Claims))
    )
    return Claims.model_validate(answer).findings, tools.lookups if tools else []


def _sound_claims(desk: Desk, answer: Json) -> list[Claim]:
    return [
        claim for claim in Claims.model_validate(answer).findings if not ground(desk.subject.change, claim).problems
    ]


@dataclass(frozen=True)
class _QuoteCritic:
    change: Change

    def objection(self, answer: Json) -> str | None:
        checked = [ground(self.change, claim) for claim in Claims.model_validate(answer).findings]
        wrong = [f'- "{each.claim.title}": {"; ".join(each.problems)}' for each in checked if each.problems]
        if not wrong:
            return None
        return "\n".join(
            [
                "These findings cite code that is not there:",
                *wrong,
                "Send these again, under the same titles and with exact quotes. Leave out any that the real code does "
                "not support. Your other findings stand; do not repeat them.",
            ]
        )

    def amend(self, answer: Json, correction: Json) -> Json:
        resent = {claim["title"] for claim in correction["findings"]}
        kept = [
            claim
            for claim in answer["findings"]
            if claim["title"] not in resent or not ground(self.change, Claim.model_validate(claim)).problems
        ]
        return {"findings": kept + [claim for claim in correction["findings"] if claim not in kept]}
