"""Writes the summary comment, and the text of check runs and status replies, from the state."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import indent

from bot.data import as_text, clip, count
from bot.engine.events import Outcome
from bot.github.api import Address
from bot.github.inline import headline, link
from bot.review.findings import Finding
from bot.review.render.escaping import block, code, inline
from bot.review.render.markdown import (
    collapsed,
    dependencies,
    file_list,
    heading_of,
    joined_lines,
    language_of,
    overview,
    reproduced,
    rules_used,
)
from bot.review.render.wording import PREEXISTING
from bot.review.report import Report
from bot.rounds.gates import ACCEPT, OVERRIDE
from bot.rounds.outcome import is_skipped, override_in_force, report_of, why_waiting
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import UserAction
from bot.rounds.stored.tracked import TrackedFinding
from bot.rounds.stored.work import Gate

MAX_BYTES = 24_000
"""A comment holds 65,536. The rest is for the state."""
_WAIVES = {
    ACCEPT: "this lets the findings be merged. It fixes nothing.",
    OVERRIDE: "this lets code be merged that was not fully checked.",
}


@dataclass(frozen=True)
class _Detail:
    """How many findings are listed and explained, and how many items a folded section has."""

    findings: int
    explained: int
    collapsed_items: int


_EVER_LESS = [_Detail(500, 500, 300), _Detail(500, 500, 20), _Detail(100, 15, 5), _Detail(40, 3, 0), _Detail(5, 0, 0)]


@dataclass(frozen=True)
class SummaryComment:
    state: ReviewState
    address: Address
    title: str

    def render(self, progress: str | None = None, early: Sequence[Finding] = ()) -> str:
        """Returns the comment's text. If it is too long, the least important parts are left out.

        While a round runs, `progress` says how far it is, and `early` are the blockers that it has verified so far.
        """
        for detail in _EVER_LESS:
            if len((text := "\n\n".join(self._sections(detail, progress, early))).encode()) <= MAX_BYTES:
                break
        return text

    def status(self) -> str:
        state = self.state
        lines = [
            f"**{self.heading}.** {self._verdict(report_of(state))}",
            *self._notices(),
            *self.gates(),
            self._footer(),
        ]
        return "\n\n".join(lines)

    @property
    def heading(self) -> str:
        if is_skipped(self.state):
            return "⏭️ Skipped"
        if override_in_force(self.state):
            return "☑️ Overridden"
        return "❗ Needs attention" if self.state.problem else heading_of(report_of(self.state))

    def gates(self) -> Iterator[str]:
        return map(gate_text, self.state.gates)

    def _sections(self, detail: _Detail, progress: str | None, early: Sequence[Finding]) -> Iterator[str]:
        state, report = self.state, report_of(self.state)
        if progress:
            yield f"## {self.title}: ⏳ Reviewing\n\n{self._commit(state.head)}: {progress}"
            if early:
                lines = [self._explained(finding, state.head) for finding in early]
                kind = "Blocking" if all(map(state.thresholds.blocks, early)) else "Serious"
                yield f"**{kind}, verified so far**\n\n{_cut(lines, min(detail.findings, 10))}"
        else:
            yield f"## {self.title}: {self.heading}"
            yield from self._closeout()
            yield self._verdict(report)
            yield from self._notices()
            yield from overview(report, self._diff_link)
        yield from self._open_findings(report, detail)
        if not progress:
            yield from self._what_waives()
            yield from self.gates()
            yield from self._the_rest(report, detail)
            yield self._footer()

    def _verdict(self, report: Report) -> str:
        if self.state.problem:
            problem = block(clip(self.state.problem, 3_000))
            return f"dagflow could not finish. Correct this, then comment `/dagflow review`:\n\n{problem}"
        return why_waiting(self.state) if report.outcome is Outcome.WAITING else inline(report.summary)

    def _closeout(self) -> Iterator[str]:
        state = self.state
        if state.ended or state.closed_by:
            how = (
                f"Closed by {code(state.closed_by.by)}"
                if state.closed_by and not state.ended
                else str(state.ended).capitalize()
            )
            tally = ", ".join(
                f"{len(state.findings_with(status))} {status}"
                for status in ("fixed", "dismissed", "withdrawn", "open")
                if status != "withdrawn" or state.findings_with(status)
            )
            rounds = count(state.round.number if state.round else 0, "round")
            when = f"at {self._commit(state.head)}, after {rounds} and ${state.spent:.2f}"
            yield f"**Closeout.** {how} {when}. Findings: {tally}."

    def _notices(self) -> Iterator[str]:
        state = self.state
        if is_skipped(state) and not state.ended:
            yield "> This commit passes without a review. An approver can ask for one with `/dagflow review`."
        if not state.author_may_decide and not state.ended and (state.gates or state.paused or state.problem):
            yield "> The commands in this comment are for the repository's approvers, not for the author."
        if state.is_advisory and not state.ended:
            yield "> Advisory mode (`blockOn: never`): the check passes whatever the review finds or leaves unread."
        if state.paused and not state.ended:
            yield f"> {state.paused} `/dagflow resume` starts automatic rounds again."
        if state.rebuilt and state.round and state.round.number == 1:
            yield (
                "> The saved state was missing or did not verify, as after a change of key, so it was rebuilt and the "
                "change reviewed afresh. Dismissals, the focus and pauses were read again. "
                "Approvals and withdrawals were not."
            )
        if state.current and state.current.result:
            yield from (f"> {inline(clip(note, 400))}" for note in state.current.result.notes[:5])
        for each in state.decisions[-20:]:
            if each.sha == state.head and (each.node == ACCEPT or not each.approved):
                what = "Blocking findings accepted" if each.approved else f"{code(each.gate)} rejected"
                yield f"> {what} {self._by(each)}"
        if override := override_in_force(state):
            yield f"> This commit was not fully checked. The incomplete review was overridden {self._by(override)}"

    def _open_findings(self, report: Report, detail: _Detail) -> Iterator[str]:
        found = [each for each in self.state.findings_with("open") if not report.is_minor(each.finding)]
        if found and not (self.state.current and self.state.current.result):
            yield "Still open from the last round:"
        elif found and (report.what_changed or report.look_first):
            yield "**Findings**"
        if found:
            lines = [
                self._finding(each, explained=number < detail.explained, in_full=detail is _EVER_LESS[0])
                for number, each in enumerate(found)
            ]
            yield _cut(lines, detail.findings)

    def _what_waives(self) -> Iterator[str]:
        state = self.state
        blockers = [state.findings[name] for name in state.blockers]
        if not state.ended and any(each.thread_shows or each.anchor for each in blockers):
            how = " with `/dagflow dismiss ID why`" if state.author_may_decide else ""
            yield (
                "Resolving a thread does not waive its finding. Fix it, reply with the code that shows it is wrong, "
                f"or have an approver dismiss it{how}."
            )

    def _finding(self, tracked: TrackedFinding, *, explained: bool, in_full: bool) -> str:
        """Writes one list item. A finding that has no inline comment is shown here in full, if there is room."""
        finding, is_inline = tracked.finding, bool(tracked.thread_shows or tracked.anchor)
        lines = [self._line(finding, tracked.sha)]
        if explained:
            fix = f" **Fix:** {inline(finding.recommendation)}" if finding.recommendation and not is_inline else ""
            lines.append(inline(clip(finding.explanation, 300 if is_inline else 3_000 if in_full else 1_000)) + fix)
            lines += joined_lines(finding, partial(link, self.address, tracked.sha))
        item = "\\\n  ".join(filter(None, lines))
        if in_full and finding.suggestion and not is_inline:
            return f"{item}\n{indent(block(finding.suggestion, language_of(finding.path)), '  ', lambda line: True)}"
        return item

    def _explained(self, finding: Finding, sha: str) -> str:
        return "\\\n  ".join(filter(None, [self._line(finding, sha), inline(clip(finding.explanation, 300))]))

    def _line(self, finding: Finding, sha: str) -> str:
        where = link(self.address, sha, finding.path, finding.start_line, finding.end_line)
        return f"- {headline(finding)} · {where} · {code(finding.id)}{reproduced(finding)}"

    def _the_rest(self, report: Report, detail: _Detail) -> Iterator[str]:
        state = self.state

        def judged(findings: Sequence[Finding]) -> list[str]:
            reasons = (inline(clip(f.verification.reason if f.verification else "", 300)) for f in findings)
            return [
                "\\\n  ".join(filter(None, [self._line(f, report.head), why]))
                for f, why in zip(findings, reasons, strict=True)
            ]

        if would_block := judged(report.would_block):
            yield f"**Uncertain, and would block if true**\n\n{_cut(would_block, detail.explained)}"
        if report.unread:
            yield f"**Not reviewed**\n\n{_cut(file_list(report.unread).splitlines(), min(detail.findings, 20))}"
        yield from dependencies(report, min(detail.collapsed_items, 100))
        sections = {
            "minor": [self._line(t.finding, t.sha) for t in state.findings_with("open") if report.is_minor(t.finding)],
            PREEXISTING: [self._explained(finding, report.head) for finding in report.preexisting],
            "uncertain": judged(report.doubtful),
            "fixed": [
                f"{self._line(t.finding, t.sha)}, in {self._commit(t.fixed_in or '')}"
                for t in state.findings_with("fixed")
            ],
            "dismissed": [
                f"{self._line(t.finding, t.sha)}, {self._by(state.dismissals[t.finding.id])}"
                for t in state.findings_with("dismissed")
            ],
            "withdrawn": [
                f"{self._line(t.finding, t.sha)}, after an objection {self._by(state.withdrawals[t.finding.id])}"
                for t in state.findings_with("withdrawn")
            ],
            "refuted": judged(report.refuted),
            "decided": [
                f"- {code(d.gate)} {'approved' if d.approved else 'rejected'} {self._by(d)}"
                for d in reversed(state.decisions)
            ],
        }
        for label, lines in sections.items():
            yield from collapsed(f"{len(lines)} {label}", _cut(lines, detail.collapsed_items))
        if state.current and state.current.result:
            files = _cut(file_list(report.files).splitlines(), detail.collapsed_items)
            yield from collapsed(state.current.file_counts, files or "The list is in the job's report.")
            yield from rules_used(report, detail.collapsed_items)

    def _footer(self) -> str:
        state, parts = self.state, []
        if state.round:
            parts += [f"Round {state.round.number}", self._commit(state.round.head)]
            own, total = f"${state.round.spent:.2f}", f"${state.spent:.2f}"
            parts.append(f"{own} ({total} in all)" if state.round.number > 1 or total != own else own)
            parts += [f"{state.round.result.seconds:.0f} s"] if state.round.result else []
        parts += [f"focus: {inline(clip(state.focus, 100))}"] if state.focus else []
        parts.append("`/dagflow help`" if state.author_may_decide else "for maintainers: `/dagflow help`")
        return f"<sub>{' · '.join(parts)}</sub>"

    def _by(self, act: UserAction) -> str:
        why = f": {inline(act.note)}" if act.note else ""
        return f"by {code(act.by)} on {act.at:%Y-%m-%d %H:%M} UTC, at {self._commit(act.sha)}{why}"

    def _diff_link(self, path: str) -> str:
        """Returns a link to a file in the tab "Files changed", where GitHub names each file by its path's hash."""
        anchor = hashlib.sha256(path.encode(errors="replace")).hexdigest()
        return f"[{code(path)}]({self.address.pull_url}/files#diff-{anchor})"

    def _commit(self, sha: str) -> str:
        return f"[`{sha[:7]}`]({self.address.url}/commit/{sha})"


def gate_text(gate: Gate) -> str:
    """Shows a gate with the command that approves it. One that waives the review's result looks like no other."""
    command = f"/dagflow approve {gate.id}{'' if gate.approval_schema is None else ' {…}'}"
    terms = [f"Or `/dagflow reject {gate.id}`."]
    if gate.approval_schema is not None:
        terms.append(f"The JSON must fit {code(clip(as_text(gate.approval_schema), 1_000))}.")
    if gate.auto_after_sec is not None:
        terms.append(f"It is approved automatically on the first event after {gate.auto_after_sec:g} s.")
    opening = ["[!WARNING]", f"**Waiver: {_WAIVES[gate.node]}**", ""] if gate.node in _WAIVES else ["[!IMPORTANT]"]
    lines = [*opening, inline(clip(gate.reason, 1_000)), "", "```", command, "```", " ".join(terms)]
    patch = ["**Proposed patch**", patch_text(gate.diff, gate.notes)] if gate.diff else []
    return "\n\n".join([*patch, "\n".join(f"> {line}".rstrip() for line in lines)])


def patch_text(diff: str, notes: Sequence[str] = ()) -> str:
    listed = "\n".join(f"- {inline(note)}" for note in notes[:10])
    return "\n\n".join(filter(None, [block(diff.replace("\r\n", "\n").removesuffix("\n"), "diff"), listed]))


def _cut(lines: Sequence[str], most: int) -> str:
    more = [f"- … and {len(lines) - most:,} more, left out for lack of room"] if len(lines) > most else []
    return "\n".join([*lines[:most], *more])
