"""Turns other tools' results into claims, if they are about lines that the change adds."""

from bot.data import Json
from bot.review.findings import Claim, Evidence, Severity
from bot.review.sarif import Imported
from bot.review.subject import Subject

MAX_CLAIMS = 50
_SEVERITIES: dict[str, Severity] = {"error": "high", "warning": "medium"}


def import_results(subject: Subject) -> Json:
    """Gives the output of the `import` step: claims for verifiers, and notes on the results that were left out."""
    claims, notes = _claims_about_the_change(subject)
    return {"findings": [{**claim.to_json(), "source": source} for source, claim in claims], "notes": notes}


def _claims_about_the_change(subject: Subject) -> tuple[list[tuple[str, Claim]], list[str]]:
    """Each with its source, and notes on what was left out."""
    results = sorted(subject.extras.imported, key=lambda each: (each.level != "error", each.level != "warning"))
    claims = [(f"sarif:{result.tool}", claim) for result in results if (claim := _claim(subject, result))]
    note = f"Only the first {MAX_CLAIMS} of {len(claims):,} imported results on changed lines were checked."
    return sorted(claims[:MAX_CLAIMS], key=lambda each: each[0]), [note] if len(claims) > MAX_CLAIMS else []


def _claim(subject: Subject, result: Imported) -> Claim | None:
    path = _path_of(subject, result.uri)
    rows = subject.patch(path) if path else []
    row = next(
        (r for r in rows if r.sign == "+" and result.start_line <= r.number <= result.end_line and r.text.strip()), None
    )
    if not path or not row:
        return None
    return Claim(
        path=path,
        start_line=row.number,
        end_line=row.number,
        severity=_SEVERITIES.get(result.level, "low"),
        title=result.message.partition("\n")[0] or result.rule,
        explanation=f"{result.tool} reports this under its rule {result.rule or '(unnamed)'}: {result.message}",
        evidence=[Evidence(path=path, line=row.number, quote=row.text[:500])],
    )


def _path_of(subject: Subject, uri: str) -> str | None:
    """An absolute address is of the machine where the tool ran. Its longest ending that is a file is the one meant."""
    parts = uri.removeprefix("./").split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts) if not parts[0] or ":" in parts[0] else 1))
    return next((path for path in endings if path in subject.change.head.entries), None)
