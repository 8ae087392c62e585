"""`verify_agent`: a fresh conversation for each finding, begun as soon as its producer ends."""

from bot.data import Json
from bot.engine.fanout import FanOut, streamed_from
from bot.engine.nodes.map import concurrency_of, consult_on_item, items
from bot.engine.run import Run
from bot.engine.runtime import Result
from bot.engine.state import Task
from bot.engine.verdicts import VERDICTS, as_finding
from bot.errors import Failure
from bot.spec.model import VerifyNode
from bot.spec.selectors import selector


async def handle(run: Run, node: VerifyNode) -> None:
    async def verify(child: Task) -> Result:
        result = await consult_on_item(run, node, child)
        if not isinstance(result.output, dict) or result.output.get("status") not in VERDICTS:
            raise Failure(f"the reply has no status of {', '.join(VERDICTS)}", retry=True)
        return result

    async def perform(child: Task) -> None:
        def uncertain(cause: str) -> Json:
            reason = f"Unverified. The verifier failed: {cause}."
            return {"findingId": child.item["id"], "status": "uncertain", "reason": reason, "failed": True}

        await run.perform(child, lambda: verify(child), instead=uncertain)

    fan_out = FanOut(run, node, perform, concurrency_of(run, node))
    if node.items_from and (producers := streamed_from(run, node)):
        chosen = selector(node.items_from)
        await fan_out.following(producers, lambda output: list(map(as_finding, chosen.items_of_child(output))))
    else:
        await fan_out.over(lambda: list(map(as_finding, items(run, node))))
