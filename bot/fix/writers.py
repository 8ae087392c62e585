"""An agent that edits: its tools, its receipts, and how it goes on after an interruption."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bot.data import Json, clip
from bot.engine.feedback import quote
from bot.engine.notes import Notes
from bot.engine.runtime import AgentRequest, NeedsRecovery, Result, WriteGrant
from bot.errors import Failure
from bot.fix.steps import masked_diff
from bot.git import drafts
from bot.git.change import Change
from bot.llm.question import Ask, Question
from bot.spec.paths import in_words
from bot.tools.editing import Editor, WriteScope

_TERMS = (
    "You are working on a copy of the repository; what you read at head includes your own edits. "
    "You may edit {paths}. You cannot run anything. "
    "Make all the calls that you can already think of in the same turn."
)


async def write(change: Change, request: AgentRequest, write_grant: WriteGrant, ask: Ask) -> tuple[Result, list[Json]]:
    """Runs a writer. Returns its result, and the tool calls from which `write_again` makes the same edits."""
    loop, is_over = asyncio.get_running_loop(), False

    async def journal(**receipt: Json) -> None:
        if is_over:  # Its thread has outlived a timeout.
            raise Failure("the task has ended")
        write_grant.receipt(**receipt)

    def from_its_thread(**receipt: Json) -> None:
        asyncio.run_coroutine_threadsafe(journal(**receipt), loop).result()

    start = request.draft or change.commits.head
    so_far = await asyncio.to_thread(_recovered, change, start, write_grant.receipts)
    editor = Editor(change.at(so_far), start, WriteScope(write_grant.write_set, write_grant.edits), from_its_thread)
    prompt, terms = request.prompt_for(request.item), [_TERMS.format(paths=in_words(write_grant.write_set))]
    if so_far != change.commits.head:
        diff = await asyncio.to_thread(masked_diff, change, change.commits.head, so_far)
        terms += [
            "These edits have been made already. Do not make them again; go on from them.",
            quote(clip(diff, 30_000)),
        ]
    try:
        answer = await ask(Question[Json](replace(prompt, own="\n\n".join([prompt.own, *terms])), editor))
    finally:
        is_over = True
    result = await asyncio.to_thread(_result, editor, change.mask.within(answer))
    return result, [receipt["call"] for receipt in write_grant.receipts] + editor.calls


def write_again(change: Change, request: AgentRequest, write_grant: WriteGrant, answer: Json, calls: Json) -> Result:
    """Makes the same edits again from the recorded tool calls, with no model."""
    start = request.draft or change.commits.head
    editor = Editor(
        change.at(start), start, WriteScope(write_grant.write_set, write_grant.edits), lambda **receipt: None
    )
    for name, arguments in calls:
        editor.call(name, arguments)
    return _result(editor, answer)


def _recovered(change: Change, start: str, receipts: Sequence[dict[str, Json]]) -> str:
    """Returns the commit to go on from, so that nothing is written twice. With no receipt, nothing was written."""
    if not receipts:
        return start
    last: str = receipts[-1]["commit"]
    if (parent := drafts.parent_of(change.git, last)) != start:
        cause = "other edits were made meanwhile" if parent else "its edits are no longer in dagflow's store"
        raise NeedsRecovery(
            f"it was cut short after {len(receipts)} of its writes, and {cause}. A retry starts it over"
        )
    return last


def _result(editor: Editor, answer: Json) -> Result:
    files = editor.files()
    observed = {"files": files, "diff": masked_diff(editor.change, editor.start, editor.commit)}
    output = {**(answer if isinstance(answer, dict) else {"answer": answer}), **observed}
    return Result(output, Notes(commit=editor.commit, files=files))
