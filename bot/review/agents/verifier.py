"""The `verifier` handler: judges one finding, unless a cached verdict still holds."""

import asyncio
from dataclasses import dataclass, replace

from bot.data import Data, digest
from bot.engine.runtime import Prompt, Result
from bot.errors import Failure
from bot.git.change import Change
from bot.llm.question import Question
from bot.review.agents.context import AgentContext
from bot.review.agents.excerpts import code_around
from bot.review.agents.proof import INVITATION, Prover, Unproven
from bot.review.claims.grounding import ground_evidence, parser, restated
from bot.review.context import one_line
from bot.review.findings import Claim, Proof, ProposedTest, ProvingVerdict, Verdict, at_least, schema_of
from bot.review.outputs import VerifierNotes
from bot.review.reuse.cache import question_key
from bot.review.reuse.lookups import Lookup, RecordingTools, Replay, without_line_numbers

_ONCE_MORE = (
    "This claim was made at an earlier commit, and the author has pushed since. Judge the code as it is now. "
    "Refute the claim if the fault has been fixed, here or elsewhere, and say what fixed it. A file can hold the fault "
    "although the change no longer edits it, and faulty code may only have moved. If the fault is still there, quote "
    "the lines that now hold it first: the quotes below may be out of date."
)


class _TestResult(Data):
    change: str
    """The fingerprint of the change that the test ran on."""
    reproduced: Proof | None = None
    unproven: str | None = None


class _CachedVerdict(Data):
    verdict: Verdict
    change: str
    """The fingerprint of the change that was judged."""
    read: list[Lookup]
    suggestion: str | None
    test: ProposedTest | None = None
    tried: _TestResult | None = None


async def verify(agent: AgentContext) -> Result:
    context, prover, claim = agent.context, agent.prover, Claim.model_validate(agent.request.item)
    key = await asyncio.to_thread(_key, agent, claim)
    cached = _CachedVerdict.model_validate(stored) if (stored := agent.cache.get(key)) else None
    if cached and (verdict := await asyncio.to_thread(_if_it_holds, agent, claim, cached)):
        entry, notes = cached, VerifierNotes(by=agent.model.model, reused=True)
    else:
        entry, notes = await _judge(agent, claim), VerifierNotes(by=agent.model.model)
        verdict = entry.verdict
    if prover and verdict.status == "verified":
        if not entry.test:
            notes = notes.updated(unproven="the verifier wrote no test")
        elif not entry.tried or entry.tried.change != context.fingerprint:
            entry = entry.model_copy(update={"tried": await _run_test(prover, claim, entry.test, context.fingerprint)})
    if tried := entry.tried:
        notes = notes.updated(reproduced=tried.reproduced and tried.reproduced.to_json(), unproven=tried.unproven)
    if entry is not cached:
        for same in {key, _key(agent, restated(context.change, claim, verdict.evidence))}:
            agent.cache.put(same, entry.to_json())
    return Result(verdict.to_json(), notes)


async def _judge(agent: AgentContext, claim: Claim) -> _CachedVerdict:
    context = agent.context
    described = f"{_ONCE_MORE}\n\n{_described(claim)}" if agent.request.item.get("carried") else _described(claim)
    is_gone = claim.path not in context.change.head.entries and claim.path not in context.change.files
    gone = [f"=== {one_line(claim.path)} (there is no such file any more)"] if is_gone else []
    prompt = _prompt(agent, claim, described, "\n".join([*gone, code_around(context, claim)]))
    tools = RecordingTools(agent.tools) if agent.tools else None
    reply, schema = (ProvingVerdict, schema_of(ProvingVerdict)) if agent.prover else (Verdict, None)
    answer = await agent.ask(
        Question(prompt, tools, _EvidenceCritic(context.change), parser(context.change, reply), schema)
    )
    verdict, problems = await asyncio.to_thread(_grounded, context.change, answer)
    if problems:
        raise Failure(f"its evidence is not in the code: {problems[0]}")
    return _CachedVerdict(
        verdict=verdict,
        change=context.fingerprint,
        read=tools.lookups if tools else [],
        suggestion=claim.suggestion,
        test=answer.test if isinstance(answer, ProvingVerdict) else None,
    )


async def _run_test(prover: Prover, claim: Claim, test: ProposedTest, fingerprint: str) -> _TestResult:
    try:
        return _TestResult(change=fingerprint, reproduced=await prover.prove(claim, test))
    except Unproven as unproven:
        return _TestResult(change=fingerprint, unproven=str(unproven))


def _key(agent: AgentContext, claim: Claim) -> str:
    """Returns a cache key that covers the claim, its code and what relates to that code.

    It leaves out what moves with a rebase, and what a verdict itself alters: the severity and the suggestion.
    """
    described = _described(claim.model_copy(update={"severity": "low", "suggestion": None}))
    code = without_line_numbers(code_around(agent.context, claim))
    prompt = _prompt(agent, claim, without_line_numbers(described), code)
    return digest(question_key(agent.context, prompt, agent.model), agent.change_map.relations.digest_around(claim))


def _prompt(agent: AgentContext, claim: Claim, described: str, code: str) -> Prompt:
    rules, prover = agent.context.rulebook.scoped_to([claim.path]), agent.prover
    prompt = agent.request.prompt_for({**agent.request.item, "claim": described, "code": code, "rules": rules})
    return replace(prompt, system=prompt.system + INVITATION.format(command=prover.command)) if prover else prompt


def _if_it_holds(agent: AgentContext, claim: Claim, cached: _CachedVerdict) -> Verdict | None:
    """Returns the cached verdict, unless something that it rests on has changed."""
    verdict, problems = _grounded(agent.context.change, cached.verdict)
    # A blocker's fix may be anywhere, such as in a caller that its verifier never had reason to read.
    blocks = verdict.status != "refuted" and at_least(verdict.severity or claim.severity, agent.block_on)
    unchecked = claim.suggestion not in (None, cached.suggestion)
    if problems or unchecked or (blocks and cached.change != agent.context.fingerprint):
        return None
    return verdict if Replay(agent.tools).gives_the_same(cached.read) else None


def _grounded(change: Change, verdict: Verdict) -> tuple[Verdict, list[str]]:
    """Returns the verdict with its quotes at their true lines and with no test, and what is wrong with the quotes."""
    evidence, problems = ground_evidence(change, verdict.evidence)
    return Verdict(**dict(verdict) | {"evidence": evidence}), problems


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

    def objection(self, answer: Verdict) -> str | None:
        _, problems = _grounded(self.change, answer)
        if not problems:
            return None
        return f"Your evidence cites code that is not there: {'; '.join(problems)}. Answer again, with exact quotes."

    def amend(self, answer: Verdict, correction: Verdict) -> Verdict:
        return correction
