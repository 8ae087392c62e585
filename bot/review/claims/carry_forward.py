"""Brings a finding of an earlier round into this one, so that it is checked whether or not a reviewer repeats it."""

from bot.review.claims.grounding import side_of, source_of
from bot.review.context import ReviewContext
from bot.review.findings import Earlier, Evidence, Finding, FindingItem, Verification
from bot.review.reuse.claims import put_back

DISMISSAL = "dismissal"


def carry_forward(context: ReviewContext, *, analyzers_run: bool) -> list[FindingItem]:
    """Returns the earlier findings that a verifier must judge again, and those that were dismissed.

    An analyzer reports its own findings again, if the workflow runs it. A fixed finding is among them while
    its code is there, since the fix may be undone. Its verdict is reused until something near it changes.
    """
    chosen = [each for each in context.external.earlier if not (analyzers_run and each.finding.is_from_an_analyzer)]
    items = [(each, _carried(context, each)) for each in chosen]
    return [item for earlier, item in items if not earlier.fixed or item.carried == "intact"]


def _carried(context: ReviewContext, earlier: Earlier) -> FindingItem:
    finding = _renamed(context, _with_a_quote(context, earlier.finding.without_joined_evidence()))
    grounded = put_back(context, finding, earlier.landmark)
    settled = None
    if earlier.dismissed:
        settled = Verification(status="refuted", reason="A person dismissed it.", by=DISMISSAL)
    elif not context.change.files:
        settled = Verification(status="refuted", reason="The change is empty, so it brings in no fault.", by="dagflow")
    update = {**dict(grounded.claim), "verification": settled, **({"suggestion": None} if grounded.problems else {})}
    return FindingItem(**dict(finding) | update, carried="stale" if grounded.problems else "intact")


def _with_a_quote(context: ReviewContext, finding: Finding) -> Finding:
    """Gives a finding that is known only from its review thread a quote of the lines where that thread is."""
    source = None if finding.evidence else source_of(context.change, finding.path)
    if not source or not (text := "\n".join(source.between(finding.start_line, finding.end_line)[:5])).strip():
        return finding
    quote = Evidence(path=finding.path, line=finding.start_line, quote=text, side=side_of(context.change, finding.path))
    return finding.model_copy(update={"evidence": [quote]})


def _renamed(context: ReviewContext, finding: Finding) -> Finding:
    """Moves a finding whose file is gone to the changed file that now holds its code."""
    if finding.path in context.change.head.entries:
        return finding
    quotes = [quote for quote in finding.evidence if quote.path == finding.path and quote.side == "head"]
    for path, file in context.discovery.reviewable.items():
        source = source_of(context.change, path) if file.new else None
        moved = file.old is not None and file.old.path == finding.path
        if source and (moved or (quotes and all(source.find(quote.quote, quote.line) for quote in quotes))):
            evidence = [q.model_copy(update={"path": path}) if q in quotes else q for q in finding.evidence]
            return finding.model_copy(update={"path": path, "evidence": evidence})
    return finding
