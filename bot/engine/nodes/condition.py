"""`condition`: takes the first case that holds. The scheduler skips the other branches."""

from bot.engine.events import Status
from bot.engine.run import Run
from bot.spec.model import ConditionNode
from bot.spec.selectors import predicate


async def handle(run: Run, node: ConditionNode) -> None:
    case = next((case for case in node.cases if predicate(case.when).holds(run.scope)), None)
    output = {"when": case.when if case else None, "then": case.then if case else node.default}
    run.end(run.task(node.id), Status.COMPLETED, output, f"took {', '.join(output['then'] or ['no branch'])}")
