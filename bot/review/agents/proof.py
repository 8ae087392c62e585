"""Runs a verifier's test at base, at head and with the suggested fix. Only what is observed here counts as proof."""

import asyncio
import codecs
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import Field

from bot.code.languages import is_test
from bot.credentials import MASK
from bot.data import Data
from bot.engine.runtime import Workspace
from bot.errors import Failure
from bot.git import drafts
from bot.git.change import Change
from bot.git.repository import GitError
from bot.review.claims.grounding import MAX_SUGGESTION_CHARS, ground, ground_evidence, text_of
from bot.review.findings import Claim, Proof, ProposedTest
from bot.review.runners.reports import Ending
from bot.review.runners.rewriting import with_empty_tests, with_own_name
from bot.review.runners.running import Outcome, Tester
from bot.spec.commands import Command
from bot.spec.model import Edits
from bot.tools.editing import WriteScope

MAX_TEST_CHARS = 4_000
SHOWN_OUTPUT_CHARS = 1_500
_ANYWHERE = WriteScope(["**"], Edits.model_validate({"allowedPaths": ["**"]}))
_NO_BASIS = "no caller, test or document{} backs what the test expects"

_INVITATION = """

# Proving it

If you verify the claim, you may add a `test`, which a program then runs offline with {command}. {advice} \
The file must be new and under {size:,} characters. Give its path from the repository's root, \
with no brackets, spaces or `@` in it. \
Assert the right behaviour, not the fault. The test must load, run and fail at head: a failure to import or compile, \
a skip or a timeout proves nothing. It is then proof in either of two cases:

- It passes at base. If the change broke something that worked, write the test with nothing that the change adds.
- It passes once the claim's lines are replaced with a fix. This is how a fault in new code is proved.

The program tries the claim's replacement code. If the claim has none, or it is wrong, give your own as `fix`: \
code that replaces exactly the claim's lines, indentation included. Give null if the fault cannot be fixed in those \
lines. A fix is shown to the author only if your test passes with it.

Intended behaviour could fail such a test too. So as `basis`, quote a caller, an existing test or a document, such as \
a doc comment, that shows that the behaviour which you assert is expected. It must be outside the claim's lines. \
If the test passes at base, it must also be a line that the change left as it was. With no such line, or if the fault \
cannot be shown in this way, give null as `test`: your verdict stands either way.

The code shown seldom includes a test or a basis. Once you have verified the claim, use the tools to find the basis \
and to see how the project's tests are written and named, rather than guess."""


class Trial(Data):
    """What running a test showed. That it proves nothing does not refute the finding."""

    reproduced: Proof | None = None
    unproven: str | None = None
    failed_fixes: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Prover:
    change: Change
    command: Command
    workspace: Callable[[str], AbstractAsyncContextManager[Workspace]]

    @cached_property
    def tester(self) -> Tester:
        return Tester.of(self.command, self.change.head.raw)

    @property
    def invitation(self) -> str:
        return _INVITATION.format(command=self.command, advice=self.tester.runner.advice, size=MAX_TEST_CHARS)

    async def prove(self, claim: Claim, test: ProposedTest, fixes: Sequence[str]) -> Trial:
        """Runs the test at head. If it fails, it is run at base, and with each fix until one makes it pass."""
        change = self.change
        quotes = [test.basis.model_copy(update={"side": side}) for side in ("head", "base")]
        ([basis], not_at_head), (_, not_at_base) = [
            await asyncio.to_thread(ground_evidence, change, [quote]) for quote in quotes
        ]
        if fault := self._fault_in(test):
            return Trial(unproven=fault)
        if not_at_head or (basis.path == claim.path and claim.start_line <= basis.line <= claim.end_line):
            return Trial(unproven=_NO_BASIS.format(" outside the finding's own lines"))
        others = {*change.base.entries, *change.head.entries}
        path, content = await asyncio.to_thread(with_own_name, test.path, test.content, others)
        test = test.model_copy(update={"path": path, "content": content})
        # The runs take turns, so that each uses what the one before it compiled.
        after = await self.run(test, change.commits.head)
        if after.ending is not Ending.FAILED:
            return Trial(unproven=f"at head, the test {after.reason}{_last_words(after)}")
        passes_at_base = (await self.run(test, change.commits.base)).ending is Ending.PASSED
        if passes_at_base and not_at_base:  # The change may have altered the behaviour on purpose, and said so.
            return Trial(unproven=_NO_BASIS.format(" that the change left alone"))
        fix, failed = await self._first_that_passes(claim, test, fixes)
        if not (passes_at_base or fix):
            with_a_fix = "nor with the suggested fix" if failed else "and there is no fix to try"
            return Trial(unproven=f"the test does not pass at base, {with_a_fix}", failed_fixes=failed)
        if not fix and self.tester.runner.hides_hooks:  # Any other part of the change may have broken a hook.
            empty = await self.run(test.model_copy(update={"content": with_empty_tests(content)}), change.commits.head)
            if empty.ending is not Ending.PASSED:
                return Trial(unproven="at head, an empty test in its place does not pass, so a hook may be failing")
        proof = Proof(
            path=test.path,
            content=test.content,
            basis=basis,
            output=_end_of(after.output, SHOWN_OUTPUT_CHARS),
            head=change.commits.head,
            passes_at_base=passes_at_base,
            passes_with=fix,
        )
        return Trial(reproduced=proof, failed_fixes=failed)

    async def run(self, test: ProposedTest, commit: str) -> Outcome:
        try:
            async with self.workspace(commit) as workspace:
                outcome = await self.tester.run(workspace, test.path, test.content)
        except (Failure, GitError) as error:
            return Outcome(Ending.BROKEN, f"could not run: {error}")
        return replace(outcome, output=self.change.mask(outcome.output))  # Go's output was masked while it was JSON.

    async def _first_that_passes(
        self, claim: Claim, test: ProposedTest, fixes: Sequence[str]
    ) -> tuple[str | None, list[str]]:
        """Returns the fix with which the test passes, if any, and those with which it did not."""
        failed: list[str] = []
        for fix in dict.fromkeys(fixes):
            if commit := await asyncio.to_thread(_with_fix, self.change, claim, fix):
                if (await self.run(test, commit)).ending is Ending.PASSED:
                    return fix, failed
                failed.append(fix)
        return None, failed

    def _fault_in(self, test: ProposedTest) -> str | None:
        path, runner = test.path, self.tester.runner
        taken = any(
            path in tree.entries or any(path[:at] in tree.entries for at, sign in enumerate(path) if sign == "/")
            for tree in (self.change.base, self.change.head)
        )
        if taken or _ANYWHERE.refusal(path) or not is_test(path) or not re.fullmatch(r"\w[\w./-]*", path):
            return f"{path!r} is not a new test file"
        if not re.search(runner.files, path):
            return f"{runner.name} does not run a file such as {path!r}"
        return f"the test is over {MAX_TEST_CHARS:,} characters" if len(test.content) > MAX_TEST_CHARS else None


ProverFor = Callable[[str], Prover | None]
"""Returns the prover for a finding in a file, or None if no test can run there."""


def _last_words(outcome: Outcome) -> str:
    is_telling = outcome.ending is Ending.BROKEN and outcome.output
    return f". Its output ends:\n{_end_of(outcome.output, 500)}" if is_telling else ""


def _end_of(output: str, size: int) -> str:
    """Returns the last whole lines that fit, or the end of the last line."""
    return output if len(output) <= size else output[-size:].split("\n", 1)[-1]


def _with_fix(change: Change, claim: Claim, fix: str) -> str | None:
    """Returns a commit in which the fix replaces the claim's lines, or None if it could not be offered for them."""
    source = text_of(change, claim.path, "head")
    if not (source and source.verbatim) or claim.end_line > len(source.lines) or ground(change, claim).problems:
        return None
    if len(fix) > MAX_SUGGESTION_CHARS or MASK in "".join([fix, *source.between(claim.start_line, claim.end_line)]):
        return None
    content = with_lines_replaced(change.head.raw(claim.path) or b"", claim.start_line, claim.end_line, fix)
    return drafts.with_files(
        change.git, change.commits.head, {claim.path: (change.head.entries[claim.path].mode, content)}
    )


def with_lines_replaced(content: bytes, start: int, end: int, text: str) -> bytes:
    """Replaces lines as committing a suggestion would. The file keeps its byte order mark and its line endings."""
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = content.removeprefix(mark).split(b"\n")
    carriage = b"\r" if lines[start - 1].endswith(b"\r") else b""
    new = text.replace("\r\n", "\n").removesuffix("\n").encode(errors="replace").split(b"\n")
    lines[start - 1 : end] = [line + carriage for line in new]
    return mark + b"\n".join(lines)
