"""`verify_agent`: a fresh conversation for each finding, begun as soon as its producer ends."""

from bot.data import Json
from bot.engine.nodes.map import consult_on_item, map_over
from bot.engine.run import Run
from bot.engine.runtime import Result
from bot.engine.state import Task
from bot.engine.verdicts import VERDICTS, as_finding
from bot.errors import Failure
from bot.spec.model import VerifyNode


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

    await map_over(run, node, perform, as_finding)
