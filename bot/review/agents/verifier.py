"""A verifier's task: judge one finding, unless an earlier verdict still holds."""

import asyncio
from dataclasses import dataclass, replace

from bot.data import Json, digest
from bot.engine.runtime import Prompt, Result
from bot.errors import Failure
from bot.git.change import Change
from bot.llm.question import Question
from bot.review.agents.context import AgentContext
from bot.review.agents.excerpts import code_around
from bot.review.agents.proof import INVITATION, Prover, Unproven
from bot.review.claims.grounding import ground_evidence, parser, restated
from bot.review.context import one_line
from bot.review.findings import Claim, ProposedTest, ProvingVerdict, Severity, Verdict, at_least, schema_of
from bot.review.reuse.cache import question_key
from bot.review.reuse.lookups import RecordingTools, Replay, without_line_numbers

_ONCE_MORE = (
    "This claim was made at an earlier commit, and the author has pushed since. Judge the code as it is now. "
    "Refute the claim if the fault has been fixed, here or elsewhere, and say what fixed it. A file can hold the fault "
    "although the change no longer edits it, and faulty code may only have moved. If the fault is still there, quote "
    "the lines that now hold it first: the quotes below may be out of date."
)


async def verify(agent: AgentContext, block_on: Severity, prover: Prover | None) -> Result:
    context, claim = agent.context, Claim.model_validate(agent.request.item)
    key = await asyncio.to_thread(_key, agent, claim, prover)
    notes: dict[str, Json] = {"by": agent.model.model}
    entry = earlier = agent.cache.get(key)
    if entry and (verdict := await asyncio.to_thread(_if_it_holds, agent, claim, entry, block_on)):
        notes["reused"] = True
    else:
        verdict, entry = await _judge(agent, claim, prover)
    is_tried = entry.get("tried", {}).get("change") == context.fingerprint
    if prover and verdict.status == "verified" and entry.get("test") and not is_tried:
        entry = {**entry, "tried": {"change": context.fingerprint, **await _tried(prover, claim, entry["test"])}}
    if prover and verdict.status == "verified" and not entry.get("test"):
        notes["unproven"] = "the verifier wrote no test"
    if entry is not earlier:
        for same in {key, _key(agent, restated(context.change, claim, verdict.evidence), prover)}:
            agent.cache.put(same, entry)
    return Result(
        verdict.to_json(), notes | {name: each for name, each in entry.get("tried", {}).items() if name != "change"}
    )


async def _judge(agent: AgentContext, claim: Claim, prover: Prover | None) -> tuple[Verdict, Json]:
    """The verdict, and what to remember of it."""
    context = agent.context
    described = f"{_ONCE_MORE}\n\n{_described(claim)}" if agent.request.item.get("carried") else _described(claim)
    is_gone = claim.path not in context.change.head.entries and claim.path not in context.change.files
    gone = [f"=== {one_line(claim.path)} (there is no such file any more)"] if is_gone else []
    prompt = _prompt(agent, claim, described, "\n".join([*gone, code_around(context, claim)]), prover)
    tools, reply = RecordingTools(agent.tools) if agent.tools else None, ProvingVerdict if prover else Verdict
    schema = schema_of(reply) if prover else None
    answer = await agent.ask(
        Question(prompt, tools, _EvidenceCritic(context.change), parser(context.change, reply), schema)
    )
    verdict, problems = await asyncio.to_thread(_grounded, context.change, answer)
    if problems:
        raise Failure(f"its evidence is not in the code: {problems[0]}")
    read = tools.lookups if tools else []
    entry = {"verdict": verdict.to_json(), "change": context.fingerprint, "read": read, "suggestion": claim.suggestion}
    return verdict, entry | ({"test": answer["test"]} if answer.get("test") else {})


async def _tried(prover: Prover, claim: Claim, test: Json) -> dict[str, Json]:
    try:
        return {"reproduced": (await prover.prove(claim, ProposedTest.model_validate(test))).to_json()}
    except Unproven as unproven:
        return {"unproven": str(unproven)}


def _key(agent: AgentContext, claim: Claim, prover: Prover | None) -> str:
    """Covers the claim, its code and what relates to that code.

    It leaves out what moves with a rebase, and what a verdict itself alters: the severity and the suggestion.
    """
    described = _described(claim.model_copy(update={"severity": "low", "suggestion": None}))
    code = without_line_numbers(code_around(agent.context, claim))
    prompt = _prompt(agent, claim, without_line_numbers(described), code, prover)
    return digest(question_key(agent.context, prompt, agent.model), agent.change_map.relations.digest_around(claim))


def _prompt(agent: AgentContext, claim: Claim, described: str, code: str, prover: Prover | None) -> Prompt:
    rules = agent.context.rulebook.scoped_to([claim.path])
    prompt = agent.request.prompt_for({**agent.request.item, "claim": described, "code": code, "rules": rules})
    return replace(prompt, system=prompt.system + INVITATION.format(command=prover.command)) if prover else prompt


def _if_it_holds(agent: AgentContext, claim: Claim, earlier: Json, block_on: Severity) -> Verdict | None:
    verdict, problems = _grounded(agent.context.change, earlier["verdict"])
    # A blocker's fix may be anywhere, such as in a caller that its verifier never had reason to read.
    blocks = verdict.status != "refuted" and at_least(verdict.severity or claim.severity, block_on)
    unchecked = claim.suggestion not in (None, earlier["suggestion"])
    if problems or unchecked or (blocks and earlier["change"] != agent.context.fingerprint):
        return None
    return verdict if Replay(agent.tools).gives_the_same(earlier["read"]) else None


def _grounded(change: Change, answer: Json) -> tuple[Verdict, list[str]]:
    verdict = Verdict.model_validate(answer)
    evidence, problems = ground_evidence(change, verdict.evidence)
    return verdict.model_copy(update={"evidence": evidence}), problems


def _described(claim: Claim) -> str:
    lines = [
        f"Where: {one_line(claim.path)}, lines {claim.start_line}-{claim.end_line}",
        f"Claimed severity: {claim.severity}",
        f"Title: {claim.title}",
        f"Explanation: {' '.join(claim.explanation.split())}",
    ]
    for quote in claim.evidence:
        lines.append(f"Quoted from {one_line(quote.path)} at {quote.side}, line {quote.line}:")
        lines += [f"| {line}" for line in quote.quote.split("\n")]
    if claim.suggestion:
        lines += ["Replacement code for the claim's lines:", *(f"| {line}" for line in claim.suggestion.split("\n"))]
    return "\n".join(lines)


@dataclass(frozen=True)
class _EvidenceCritic:
    change: Change

    def objection(self, answer: Json) -> str | None:
        _, problems = _grounded(self.change, answer)
        if not problems:
            return None
        return f"Your evidence cites code that is not there: {'; '.join(problems)}. Answer again, with exact quotes."

    def amend(self, answer: Json, correction: Json) -> Json:
        return correction
