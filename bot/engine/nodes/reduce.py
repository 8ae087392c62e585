"""`reduce_agent`: merges and ranks findings. A model may order and summarise them, but never decides what is true."""

from collections import Counter

from bot.data import Json
from bot.engine.events import Status
from bot.engine.nodes.agent import consult, labelled, system_prompt
from bot.engine.run import Run
from bot.engine.runtime import Prompt, Result
from bot.engine.verdicts import VERDICTS, findings_in, gather_findings
from bot.spec.model import ReduceNode, VerifyNode
from bot.spec.templates import template

_TERMS = (
    "Keep each finding's `id`. To merge duplicates, keep one and list the ids of the others in its `merged`. "
    "Add no finding, drop none, and change no verdict."
)


async def handle(run: Run, node: ReduceNode) -> None:
    task = run.task(node.id)
    findings = gather_findings(map(run.task, node.depends_on))

    def prompt_for(_: Json) -> Prompt:
        others = [
            labelled(f"The result of '{name}'", run.task(name).output)
            for name in node.depends_on
            if not findings or not gather_findings([run.task(name)])
        ]
        given = [labelled("The findings", findings), _TERMS] if findings else []
        own = "\n\n".join([template(node.prompt or "").fill(run.scope), *others, *given])
        return Prompt(system_prompt(run, node), "", own)

    async def ask() -> Result:
        result = await consult(run, node, task, prompt_for)
        had_findings = findings or any(isinstance(run.task(name).node, VerifyNode) for name in node.depends_on)
        return Result(_with_real_findings(findings, result.output), result.notes) if had_findings else result

    if node.prompt:
        await run.perform(task, ask)
    else:
        tally = Counter(finding["verification"]["status"] for finding in findings)
        summary = ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS)
        run.end(task, Status.COMPLETED, {"summary": summary, "findings": findings})


def _with_real_findings(findings: list[dict[str, Json]], reply: Json) -> Json:
    """Returns the reply, with the real findings in the model's order in place of whatever it listed."""
    reply = reply if isinstance(reply, dict) else {"findings": reply}
    left, kept = list(findings), []

    def take(name: Json, status: str | None = None) -> dict[str, Json] | None:
        found = next((f for f in left if f["id"] == name and status in (None, f["verification"]["status"])), None)
        if found:
            left.remove(found)
        return found

    for listed in findings_in(reply):
        if isinstance(listed, dict) and (real := take(listed.get("id", listed.get("findingId")))):
            names = listed["merged"] if isinstance(listed.get("merged"), list) else []
            merged = [other for name in names if (other := take(name, real["verification"]["status"]))]
            kept.append({**real, "merged": merged} if merged else real)
    ordered = sorted(kept + left, key=lambda finding: VERDICTS.index(finding["verification"]["status"]))
    groups = {
        verdict: [finding for finding in ordered if finding["verification"]["status"] == verdict]
        for verdict in VERDICTS
        if isinstance(reply.get(verdict), list)
    }
    return {**reply, **groups, "findings": ordered}
