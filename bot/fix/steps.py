"""The steps that work on a run's edits: `merge`, `prove` and `apply`, and what a gate shows of them."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot.code.languages import is_test
from bot.credentials import MASK
from bot.data import clip, count
from bot.engine.events import Status
from bot.engine.notes import CheckResult, Notes, Patch
from bot.engine.runtime import Drafting, DraftTransform, Result
from bot.engine.state import Task
from bot.errors import Failure
from bot.git import drafts
from bot.git.change import Change
from bot.git.tree import TreeEntry
from bot.review.agents.proof import ProverFor
from bot.review.findings import Finding
from bot.review.runners.reports import Ending
from bot.spec.governance import APPLY

NAMES = ("merge", "prove", APPLY)
_TEST_SET_UP = re.compile(
    r"(^|/)(conftest\.py|sitecustomize\.py|pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|package\.json|Makefile|"
    r"(jest|vitest)\.config\.\w+)$"
)


class MergeNotes(Notes):
    left_out: list[str] | None = None
    """The shards that were not merged, each with the reason."""


@dataclass(frozen=True)
class Editing:
    change: Change
    prover_for: ProverFor
    deliver: Callable[[str], Result]
    """Applies an approved draft to the working tree, or pushes it to a branch."""
    notes_on: Callable[[str], list[str]]

    @property
    def transforms(self) -> dict[str, DraftTransform]:
        return dict(zip(NAMES, map(DraftTransform, (self._merge, self._prove, self._apply)), strict=True))

    def show(self, draft: str) -> Patch:
        git, start = self.change.git, self.change.commits.head
        changed = drafts.changes(git, start, draft)
        warnings = [
            f"It {'edits' if file.new else 'deletes'} an existing test: `{file.path}`."
            for file in changed
            if file.old and is_test(file.path)
        ]
        set_up = (file.path for file in changed if _TEST_SET_UP.search(file.path))
        warnings += [f"It changes `{path}`, which may decide what the check runs." for path in set_up]
        diff = masked_diff(self.change, start, draft)
        if any(line.startswith("+") and MASK in line for line in diff.split("\n")):
            warnings.append("It adds a value that looks like a credential, which is shown masked.")
        warnings += self.notes_on(draft)
        return Patch(diff=diff, files=[file.path for file in changed], warnings=warnings, draft=draft)

    async def _merge(self, drafting: Drafting) -> Result:
        return await asyncio.to_thread(self._merged, drafting)

    def _merged(self, drafting: Drafting) -> Result:
        """Merges the shards. One that failed, or that conflicts with an earlier one, is left out and named."""
        git, start = self.change.git, self.change.commits.head
        draft, merged, left_out = drafting.draft or start, [], []
        for shard in drafting.shards:
            if shard.status is not Status.COMPLETED or not shard.notes.commit:
                left_out.append(f"{shard.id}: {shard.reason}")
            elif joined := drafts.merged(git, draft, shard.notes.commit):
                draft = joined
                merged.append(shard)
            else:
                rivals = [each.id for each in merged if set(each.notes.files or ()) & set(shard.notes.files or ())]
                left_out.append(f"{shard.id}: it conflicts with {', '.join(rivals) or 'the other edits'}")
        files = [file.path for file in drafts.changes(git, start, draft)]
        summary = f"It has {len(merged)} of {count(len(drafting.shards), 'shard')}." if drafting.shards else ""
        left = sorted({path for shard in drafting.shards if shard not in merged for path in _files_of(shard)})
        summary += f" Still to do: {clip(', '.join(left), 500)}." if left else ""
        summary += "".join(f" Left out: {clip(each, 200)}." for each in left_out)
        names = [each.id for each in merged]
        output = {"summary": summary, "files": files, "merged": names, "leftOut": left_out, "filesLeft": left}
        if not files:
            raise Failure(f"no file was edited. {summary}".strip(". "), output=output)
        return Result(output, MergeNotes(draft=draft, left_out=left_out))

    async def _prove(self, drafting: Drafting) -> Result:
        """Runs the tests that reproduced the findings. They are not part of the patch, so no writer can alter them."""
        findings = map(Finding.model_validate, drafting.inputs.get("findings") or [])
        proofs = {
            each.id: (prover, each.proof) for each in findings if each.proof and (prover := self.prover_for(each.path))
        }
        if not (proofs and drafting.draft):
            return Result({"passed": []})
        ran = partial(CheckResult, command=f"The test that reproduced {', '.join(proofs)}", draft=drafting.draft)
        for name, (prover, proof) in proofs.items():
            if (outcome := await prover.run(proof, drafting.draft)).ending is not Ending.PASSED:
                result = "still fails" if outcome.ending is Ending.FAILED else outcome.reason
                raise Failure(
                    f"the test that reproduced {name} {result}:\n{outcome.output[-3_000:]}",
                    notes=Notes(ran=ran(passed=False)),
                )
        return Result({"passed": list(proofs)}, Notes(ran=ran(passed=True)))

    async def _apply(self, drafting: Drafting) -> Result:
        if not drafting.draft or not drafting.is_approved:
            raise Failure("no person has approved exactly these edits" if drafting.draft else "there are no edits")
        return await asyncio.to_thread(self.deliver, drafting.draft)


def _files_of(shard: Task) -> list[str]:
    """Returns the files that a shard was given, if its item lists them, and those that it edited."""
    given = shard.item.get("files") if isinstance(shard.item, dict) else None
    return [*map(str, given if isinstance(given, list) else ()), *(shard.notes.files or ())]


def masked_diff(change: Change, before: str, after: str) -> str:
    """Returns the diff of masked copies. A hunk alone may lack the sign of a secret, such as a key's header."""
    git, changed = change.git, drafts.changes(change.git, before, after)

    def masked(commit: str, entries: list[TreeEntry | None]) -> str:
        texts = {e: git.blob(e.sha).decode(errors="replace") for e in entries if e and e.is_file}
        shown = {
            e: f"{MASK}\n" if change.head.is_secret(e.path) else change.mask.in_file(e.path, text)
            for e, text in texts.items()
        }
        altered = {e.path: (e.mode, text.encode()) for e, text in shown.items() if text != texts[e]}
        return drafts.with_files(git, commit, altered) if altered else commit

    return drafts.diff(
        git, masked(before, [file.old for file in changed]), masked(after, [file.new for file in changed])
    )
