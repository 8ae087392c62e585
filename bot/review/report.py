"""The result of a review: its findings, and the account of every file.

The workflow's `final` node lists the findings and sets their order. The rest is worked out here, outside the
workflow, so that a mistake in a team's own workflow can neither lose a finding nor let a change pass:

- Each finding has the verdict that its verifier gave, whatever the final node says.
- A finding that the final node leaves out, or never receives because the run stopped early, is added at the end.
- The account of files comes from what reviewers recorded. Failed steps and unchecked findings are gaps.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import Field, ValidationError

from bot.data import Data, Json, count
from bot.engine.events import Outcome, Status, Usage
from bot.engine.state import RunState, Task
from bot.engine.verdicts import findings_in, judge_findings
from bot.errors import FailureKind
from bot.review.claims.columns import with_end_columns
from bot.review.claims.joining import JOINER, joins_in, merge_joined
from bot.review.context import ReviewContext
from bot.review.dependencies.summary import LockSummary
from bot.review.files.discovery import FileAccount
from bot.review.findings import Finding, Pointer, Severity, Summary
from bot.review.outputs import BundleItem, ChunkAccount, ReviewerNotes, StepMessages
from bot.review.selection import NOT_SELECTED
from bot.review.thresholds import Area, BlockOn, StoresThresholds, Thresholds, Weight
from bot.spec.model import GateNode, Prompted, TransformNode, VerifyNode, is_transform


class Report(Data, StoresThresholds):
    outcome: Outcome = Outcome.INCOMPLETE
    """`bot.rounds.outcome` sets this, since earlier rounds and people's decisions count too."""
    run_id: str
    base: str
    head: str
    round: int = 1
    summary: str
    what_changed: str = ""
    look_first: list[Pointer] = Field(default_factory=list, exclude_if=lambda pointers: not pointers)
    """For a large change, the files that a person should read first."""
    verified: list[Finding]
    uncertain: list[Finding]
    refuted: list[Finding]
    preexisting: list[Finding] = Field(default_factory=list, exclude_if=lambda findings: not findings)
    """Verified faults that were there at base too. They never block."""
    fixed: list[Finding] = Field(default_factory=list, exclude_if=lambda findings: not findings)
    """The findings of earlier rounds that this commit was found to fix."""
    dismissed: list[Finding] = Field(default_factory=list, exclude_if=lambda findings: not findings)
    dependencies: list[LockSummary] = Field(default_factory=list, exclude_if=lambda locks: not locks)
    """The packages that changed, by lock file."""
    files: list[FileAccount]
    usage: Usage
    worst_case_usd: float = Field(0, exclude_if=lambda usd: not usd)
    """What calls that were cut off may have cost beyond `usage`. It counts against every cap."""
    seconds: float
    block_on: BlockOn
    comment_on: Severity = "low"
    """The lowest severity that is shown in full. A blocker always is. Reports without this key showed everything."""
    areas: list[Area] = Field(default_factory=list, exclude_if=lambda areas: not areas)
    """The parts of the tree that have other thresholds."""
    rule_files: list[str] = Field(default_factory=list, exclude_if=lambda paths: not paths)
    """The files whose rules were given to agents."""
    complete: bool
    """Every file was read and every step finished."""
    over_budget: bool
    notes: list[str]
    """What went wrong or needs doing, apart from the findings."""

    def is_serious(self, finding: Finding) -> bool:
        return self.thresholds.is_serious(finding)

    def is_minor(self, finding: Finding) -> bool:
        return self.thresholds.is_minor(finding)

    @property
    def advised(self) -> list[Finding]:
        """Returns the findings, verified or uncertain, that would block but for `blockOn: never`."""
        thresholds = self.thresholds
        return [each for each in (*self.verified, *self.uncertain) if thresholds.weight_of(each) is Weight.ADVISES]

    @property
    def passes_with_advice(self) -> bool:
        """Says whether it passes only because of `blockOn: never`, and so must not look clean."""
        return self.outcome is Outcome.PASSED and bool(self.advised)

    @property
    def would_block(self) -> list[Finding]:
        return [finding for finding in self.uncertain if self.is_serious(finding)]

    @property
    def doubtful(self) -> list[Finding]:
        return [finding for finding in self.uncertain if not self.is_serious(finding)]

    @property
    def unread(self) -> list[FileAccount]:
        return [file for file in self.files if file.status == "unreviewed"]

    @property
    def cap_is_too_low(self) -> bool:
        """Says whether the money ran out before a single file was read."""
        statuses = {file.status for file in self.files}
        return self.over_budget and "unreviewed" in statuses and "reviewed" not in statuses and self.usage.usd < 0.01

    @property
    def file_counts(self) -> str:
        tally = Counter(file.status for file in self.files)
        parts = [
            f"{tally[status]:,} {status}" for status in ("reviewed", "reused", "skipped", "unreviewed") if tally[status]
        ]
        return f"{count(len(self.files), 'file')}{': ' if parts else ''}{', '.join(parts)}"

    @property
    def cost(self) -> str:
        usd = _cost_in_words(self.usage.usd, self.worst_case_usd)
        return f"{usd} · {count(self.usage.calls, 'model call')} · {self.seconds:.1f} s"


def cost_of(run: RunState) -> str:
    return _cost_in_words(run.usage.usd, worst_case_of(run))


def _cost_in_words(reported_usd: float, worst_case_usd: float) -> str:
    """Gives a run's one cost, and names the part of it that is a worst case."""

    def dollars(usd: float) -> str:
        return "under $0.01" if 0 < usd < 0.01 else f"${usd:.2f}"

    part = f", including {dollars(worst_case_usd)} as the worst case of calls that were cut off"
    return dollars(reported_usd + worst_case_usd) + (part if worst_case_usd else "")


def worst_case_of(run: RunState) -> float:
    """Returns the part of a run's cost that was reserved for calls, and never reported."""
    return max(round(run.committed_usd - run.usage.usd, 6), 0)


def stored_report(state: RunState) -> Report | None:
    """Returns None if the run is not a review, or has not stopped."""
    with suppress(ValidationError):
        return Report.model_validate(state.output)
    return None


def build_report(
    state: RunState,
    context: ReviewContext,
    thresholds: Thresholds,
    *,
    has_key: bool,
    notes: Sequence[str],
    gaps: Sequence[str],
) -> Report:
    findings, lost = _findings(state, thresholds)
    messages = _step_messages(state)
    summary = _summary(state)
    groups: dict[str, Json] = {"verified": [], "uncertain": [], "refuted": [], "preexisting": []}
    for finding in findings:
        if verification := finding.verification:
            is_preexisting = verification.status == "verified" and verification.preexisting
            groups["preexisting" if is_preexisting else verification.status].append(finding)
    groups["verified"] = list(with_end_columns(context.change, groups["verified"]))
    files = list(_account(state, context))
    gaps = [*gaps, *messages.gaps, *_failures(state), *_miswired(state), *lost]
    if context.external.imported and not any(is_transform(task.node, "import") for task in _nodes(state)):
        gaps.append("The SARIF results were not checked, because the workflow has no 'import' step.")
    if files and not has_key:
        gaps.append("With no API key only the analyzers ran, so this review cannot pass. Set ANTHROPIC_API_KEY.")
    unread = sum(file.status == "unreviewed" for file in files)
    rejections = [
        f"The gate '{task.id}' was {task.reason}." for task in _gates(state) if task.status is Status.REJECTED
    ]
    return Report(
        run_id=state.id,
        base=context.change.commits.base,
        head=context.change.commits.head,
        summary="" if files else _nothing(context),
        what_changed=summary.what_changed,
        look_first=summary.look_first,
        **groups,
        dependencies=context.discovery.dependencies.summaries,
        files=files,
        usage=state.usage,
        worst_case_usd=worst_case_of(state),
        seconds=round(state.active_seconds, 2),
        **dict(thresholds),
        rule_files=context.rulebook.used,
        complete=not (unread or gaps),
        over_budget=any(
            task.failure is FailureKind.OUT_OF_MONEY and not task.is_optional for task in state.tasks.values()
        ),
        notes=[*gaps, *rejections, *notes, *context.rulebook.notes, *messages.notes, *_uncounted(state.usage)],
    )


def _uncounted(usage: Usage) -> list[str]:
    """Explains why more of the budget is gone than the tokens would cost."""
    note = (
        f"The endpoint reported no token counts, or not all, for {count(usage.uncounted_calls, 'model call')}. "
        "A missing count is charged to the budget at its maximum."
    )
    return [note] if usage.uncounted_calls else []


def _nodes(state: RunState) -> list[Task]:
    """Returns the tasks of the nodes at any depth, without their children."""
    return [task for task in state.tasks.values() if not task.parent]


def _gates(state: RunState) -> list[Task]:
    return [task for task in state.tasks.values() if isinstance(task.node, GateNode)]


def _with_offered_suggestion(item: Json) -> Finding:
    """Returns a finding with the fix that passed its test, and without a suggestion that was found to be wrong."""
    faulted = item["verification"].get("suggestionOk") is False
    finding = Finding.model_validate({**item, "suggestion": None} if faulted else item)
    tested = finding.proof and finding.proof.passes_with
    return finding.model_copy(update={"suggestion": tested}) if tested else finding


def _findings(state: RunState, thresholds: Thresholds) -> tuple[list[Finding], list[str]]:
    """Returns the findings in the final node's order, and a gap for any that are unchecked or cannot be shown."""
    listed = [each.get("id") for each in findings_in(state.root.final.output) if isinstance(each, dict)]
    position = {name: index for index, name in enumerate(listed) if isinstance(name, str)}
    steps = [
        task
        for task in _nodes(state)
        if isinstance(task.node, VerifyNode) or is_transform(task.node, "analyze", "ground")
    ]
    findings, unchecked, malformed = [], set(), 0
    for item, is_checked in judge_findings(steps):
        try:
            findings.append(_with_offered_suggestion(item))
            unchecked |= set() if is_checked else {item["id"]}
        except ValidationError:
            malformed += 1
    if joiners := [task for task in _nodes(state) if isinstance(task.node, Prompted) and task.node.handler == JOINER]:
        joins = joins_in([child.output for child in task.children] for task in joiners)
        findings = merge_joined(findings, joins, unchecked, thresholds)
    missed = sum(finding.id in unchecked for finding in findings)
    gaps = [f"{count(missed, 'finding')} did not reach a verifier."] if missed else []
    if malformed:
        remedy = "Pass reviewers' output through the 'ground' transform."
        gaps.append(f"{count(malformed, 'finding')} cannot be shown. {remedy}")
    return sorted(findings, key=lambda finding: position.get(finding.id, len(listed))), gaps


def _account(state: RunState, context: ReviewContext) -> Iterator[FileAccount]:
    """Yields each file's status. It was read only if all its lines were, by every reviewer that was given them."""
    chunks: dict[str, list[ChunkAccount]] = defaultdict(list)
    for task in state.tasks.values():
        for chunk in _chunks_of(task):
            chunks[chunk.path].append(chunk)
            for twin in chunk.also:
                chunks[twin].append(chunk.model_copy(update={"start": 0, "stop": len(context.patch(twin))}))
    for path in context.change.files:
        if path not in context.external.selection:
            yield FileAccount(path=path, status="skipped", reason=NOT_SELECTED)
            continue
        if left_out := context.discovery.left_out.get(path):
            yield left_out
            continue
        rows = {row for chunk in chunks[path] for row in range(chunk.start, chunk.stop)}
        missed = next((chunk.reason for chunk in chunks[path] if chunk.status == "unreviewed"), None)
        if missed or not chunks[path] or len(rows) < len(context.patch(path)):
            yield FileAccount(path=path, status="unreviewed", reason=missed or "no reviewer was given it")
        elif all(chunk.status == "reused" for chunk in chunks[path]):
            reasons = ("unchanged since an earlier review", context.discovery.remarks.get(path))
            yield FileAccount(path=path, status="reused", reason="; ".join(filter(None, reasons)))
        else:
            shown = chunks[path][0].path
            remark = context.discovery.remarks.get(path) if shown == path else f"the same edit as in {shown}"
            yield FileAccount(path=path, status="reviewed", reason=remark)


def _chunks_of(task: Task) -> list[ChunkAccount]:
    """Returns what a reviewer recorded. If it did not finish and recorded nothing, its whole bundle is unreviewed."""
    if (recorded := ReviewerNotes.of(task.notes).chunks) is not None:
        return recorded
    if task.status is Status.COMPLETED or not (bundle := BundleItem.from_item(task.item)):
        return []
    reason = task.reason or "its reviewer did not finish"
    return [ChunkAccount(**dict(chunk), status="unreviewed", reason=reason) for chunk in bundle.chunks]


def _failures(state: RunState) -> Iterator[str]:
    """Yields the failures that the account of files does not already show."""
    failed = Counter(
        (task.parent or task, task.reason)
        for task in state.tasks.values()
        if task.status is Status.FAILED
        and task.failure not in (FailureKind.NO_KEY, FailureKind.INNER_TASK)
        and not task.is_optional
        and not any(chunk.status == "unreviewed" for chunk in _chunks_of(task))
    )
    for (task, reason), times in failed.items():
        who = count(times, "verifier") if isinstance(task.node, VerifyNode) else f"The step '{task.id}'"
        yield f"{who} failed: {reason}."
    for task in (task for task in state.tasks.values() if task.notes.plan_error):
        yield f"The step '{task.id}' did nothing, because its plan was refused: {task.notes.plan_error}"


def _miswired(state: RunState) -> Iterator[str]:
    """Yields a gap for each agent whose findings no `ground` step receives."""
    grounded = {
        task.frame.find(name)
        for task in _nodes(state)
        if is_transform(task.node, "ground")
        for name in task.node.depends_on
    }
    for task in _nodes(state):
        is_passed_on = any(each in grounded for each in (task, *(o for o in task.owners if task is task.frame.final)))
        if isinstance(task.node, Prompted) and task.node.output_schema == "findings" and not is_passed_on:
            yield f"The findings of '{task.id}' go nowhere. Add it to the 'dependsOn' of the 'ground' step."


def _summary(state: RunState) -> Summary:
    summaries = (task for task in _nodes(state) if getattr(task.node, "output_schema", None) == "summary")
    return next((Summary.model_validate(task.output) for task in summaries if task.output), Summary(what_changed=""))


def _step_messages(state: RunState) -> StepMessages:
    outputs = (task.output for task in _nodes(state) if isinstance(task.node, TransformNode))
    steps = [StepMessages.model_validate(output) for output in outputs if isinstance(output, dict)]
    return StepMessages(
        notes=[note for step in steps for note in step.notes], gaps=[gap for step in steps for gap in step.gaps]
    )


def _nothing(context: ReviewContext) -> str:
    commits = context.change.commits
    return f"There is no change to review: nothing in {commits.head_name} is new since {commits.base_name}."
