"""The `joiner` handler: has a cheap model judge which new findings repeat a known one, before verifiers are paid."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.data import clip, digest
from bot.engine.runtime import Result
from bot.errors import Failure
from bot.llm.question import Question
from bot.review.agents.context import AgentContext
from bot.review.claims.joining import Join, Relation
from bot.review.claims.pairing import Pair
from bot.review.context import one_line
from bot.review.findings import Claim, FindingItem, Joins, at_least, schema_of
from bot.review.outputs import GroundOutput
from bot.review.reuse.cache import question_key

_DIFFERENT = ""
_REVERSED = {"symptom": "cause", "cause": "symptom"}


async def join(agent: AgentContext) -> Result:
    """Returns the findings that still need a verifier, unchanged, and the joins. If the model fails, all need one."""
    item = agent.request.item
    grounded = GroundOutput.model_validate(item) if item.get("pairs") else GroundOutput(findings=[])
    new = {finding.id: finding for finding in grounded.findings}
    judge = _Judge(agent, new)
    with suppress(Failure):
        await judge.ask(grounded.pairs)
    joins, skipped = dict[str, Join](), set()
    for pair in grounded.pairs:
        if pair.new not in joins and (relation := judge.relation(pair)):
            is_within = pair.is_within or bool(pair.known.joined_with(new[pair.new]))
            joins[pair.new] = Join(
                new=pair.new, known=pair.known.id, relation=relation, is_within=is_within, is_waived=pair.is_waived
            )
            # A more severe claim, or a cause, may say what the known finding left out, so it is verified by itself.
            if relation != "cause" and at_least(pair.known.severity, new[pair.new].severity):
                skipped.add(pair.new)
    to_verify = [finding for finding in item["findings"] if finding.get("id") not in skipped]
    return Result({"findings": to_verify, "joins": [each.to_json() for each in joins.values()]})


class _Judge:
    """Judges pairs. Each answer is cached under the two claims' words, in whichever order they come next time."""

    def __init__(self, agent: AgentContext, new: Mapping[str, FindingItem]) -> None:
        self._agent, self._new = agent, new
        self._question = question_key(agent.context, agent.request.prompt_for({"claims": "", "pairs": ""}), agent.model)

    def relation(self, pair: Pair) -> Relation | None:
        if earlier := pair.known.joined_with(self._new[pair.new]):
            return "symptom" if earlier.is_symptom else "same"
        key, is_reversed = self._key(pair)
        stored = self._agent.cache.get(key)
        return (_REVERSED.get(stored, stored) if is_reversed else stored) or None  # type: ignore[return-value]

    async def ask(self, pairs: Sequence[Pair]) -> None:
        """Asks about the pairs that have no answer yet, in one call."""
        settled = {pair.new for pair in pairs if self.relation(pair)}
        unknown = [p for p in pairs if p.new not in settled and self._agent.cache.get(self._key(p)[0]) is None]
        for pair in (pair for pair in unknown if pair.same_author):
            self._store(pair, _DIFFERENT)
        if not (asked := [pair for pair in unknown if not pair.same_author]):
            return
        claims = {finding.id: finding for pair in asked for finding in (pair.known, self._new[pair.new])}
        numbers = {name: number for number, name in enumerate(claims, 1)}
        item = {
            "claims": "\n\n".join(_described(numbers[name], claim) for name, claim in claims.items()),
            "pairs": "\n".join(f"- {numbers[pair.new]} with {numbers[pair.known.id]}" for pair in asked),
        }
        question = Question(self._agent.request.prompt_for(item), parse=Joins.model_validate, schema=schema_of(Joins))
        answers = {}
        for each in (await self._agent.ask(question)).joins:
            answers[each.other, each.claim] = _REVERSED.get(each.relation, each.relation)
            answers[each.claim, each.other] = each.relation
        for pair in asked:
            self._store(pair, answers.get((numbers[pair.new], numbers[pair.known.id]), _DIFFERENT))

    def _store(self, pair: Pair, relation: str) -> None:
        key, is_reversed = self._key(pair)
        self._agent.cache.put(key, _REVERSED.get(relation, relation) if is_reversed else relation)

    def _key(self, pair: Pair) -> tuple[str, bool]:
        """Returns the cache key of a pair, and whether the key has its claims in the other order."""
        words = [(claim.path, claim.title, claim.explanation) for claim in (self._new[pair.new], pair.known)]
        return digest(self._question, sorted(words)), words != sorted(words)


def _described(number: int, claim: Claim) -> str:
    lines = [claim.title, clip(claim.explanation, 700), f"Fix: {clip(claim.recommendation, 300)}"]
    lines += [f"Code: {clip(quote.quote.strip(), 200)}" for quote in claim.evidence[:1]]
    quoted = (f"> {line}" for text in lines for line in text.splitlines())
    return "\n".join([f"Claim {number}, at {one_line(claim.path)}:{claim.start_line}", *quoted])
