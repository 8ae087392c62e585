"""Writes any run as Markdown: a review's report, or else its result and whatever went wrong."""

import json
from collections import Counter
from collections.abc import Iterator

from bot.data import clip, count
from bot.engine.events import Status
from bot.engine.notes import Patch
from bot.engine.state import RunState, Task
from bot.review.render import markdown
from bot.review.render.escaping import block, code, inline, prose
from bot.review.report import stored_report

_LISTED = 30


def run_as_markdown(state: RunState, status: str, name: str = "", room: int = 1_000_000) -> str:
    if review := stored_report(state):
        return markdown.render(review)
    return "\n\n".join(_sections(state, status, name or state.workflow.meta.name, room)) + "\n"


def _sections(state: RunState, status: str, name: str, room: int) -> Iterator[str]:
    yield f"**{code(name)}: {status}**"
    if troubles := [task for task in state.tasks.values() if _is_worth_listing(task)]:
        yield "\n".join(f"- {code(t.id)}, {t.status}: {inline(clip(t.reason or '', 400))}" for t in troubles[:_LISTED])
    match state.output:
        case None:
            pass
        case {"summary": str(summary), **rest} if not rest:
            yield prose(clip(summary, room))
        case output:
            yield block(clip(json.dumps(output, indent=2, ensure_ascii=False), room), "json")
    nodes = [f"- {code(task.id)}: {task.status}" for task in state.nodes[:_LISTED]]
    yield from markdown.collapsed(f"{len(state.nodes)} nodes · ${state.usage.usd:.2f}", "\n".join(nodes))


def _is_worth_listing(task: Task) -> bool:
    is_current = not task.frame.owner or task.frame is task.frame.owner.frames[-1]
    went_wrong = task.status in (Status.FAILED, Status.REJECTED, Status.NEEDS_RECOVERY, Status.STALLED)
    is_automatic = bool(task.decision and task.decision.get("automatic"))
    return (is_current and went_wrong) or is_automatic or bool(task.notes.plan_error)


def patch_notes(patch: Patch) -> list[str]:
    """Returns what a person should know before approving a patch. None of it comes from a model."""
    lines = Counter(line[:1] for line in patch.diff.split("\n") if not line.startswith(("+++ ", "--- ")))
    size = f"{count(len(patch.files), 'file')}, +{lines['+']} −{lines['-']}: {clip(', '.join(patch.files), 500)}"
    checks = [f"{what} {'passed' if passed else 'FAILED'} on this patch." for what, passed in patch.checks.items()]
    return [size, *(checks or ["No check was run, so this patch is untested."]), *patch.warnings]
