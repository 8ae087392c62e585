"""Records a review of some paths, and leaves what is known about the rest of the branch as it was."""

from dataclasses import replace

from bot.data import count
from bot.review.findings import Finding
from bot.review.report import Report
from bot.review.selection import NOT_SELECTED, Selection
from bot.rounds.joined import with_only_blockers_of
from bot.rounds.results import RoundResult, record_unscheduled
from bot.rounds.state import ReviewState


def record_partial(result: RoundResult, state: ReviewState, selection: Selection) -> tuple[Report, list[str]]:
    """Returns the report on the selected files, and the ids of its uncertain findings that would block."""
    before = state.model_copy(deep=True)
    state.findings = {name: each for name, each in state.findings.items() if selection.concerns(each.finding)}
    # The change was not read to its end, so the next whole review still looks for reverts since the last one.
    report, unsettled = record_unscheduled(replace(result, read=None), state), state.unsettled
    elsewhere = [each for each in before.findings_with("open", "uncertain") if each.finding.id not in state.findings]
    for name, each in before.findings.items():
        if each.finding.path not in selection:
            if name in state.findings:  # It quotes a selected file, so claims may have joined it or left it.
                each.finding = with_only_blockers_of(state.findings[name].finding, each.finding)
            state.findings[name] = each
    if state.round and state.round.result and before.round and (earlier := before.round.result):
        now = state.round.result

        def with_the_rest(new: list[Finding], old: list[Finding]) -> list[Finding]:
            return list({each.id: each for each in (*(o for o in old if o.path not in selection), *new)}.values())

        kept = {
            "uncertain": with_the_rest(now.uncertain, earlier.uncertain),
            "preexisting": with_the_rest(now.preexisting, earlier.preexisting),
        }
        state.round.result = now.model_copy(update=kept)
    summary, notes = report.summary, report.notes
    if rest := sum(file.reason == NOT_SELECTED for file in report.files):
        summary += f" The rest of the change, {count(rest, 'file')}, was not reviewed."
    if elsewhere:
        notes = [*notes, f"Still open outside these paths, and not counted here: {count(len(elsewhere), 'finding')}."]
    return report.model_copy(update={"summary": summary, "notes": notes}), unsettled
