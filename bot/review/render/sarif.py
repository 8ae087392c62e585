"""Renders a report as SARIF 2.1.0. Only verified findings are results, since code scanning alerts on each one."""

from importlib.metadata import version
from urllib.parse import quote

from bot.engine.events import Outcome
from bot.review.findings import Finding
from bot.review.render.wording import other_places, symptoms
from bot.review.report import Report

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
_HELP = (
    "The message says what goes wrong and how to fix it. If the finding is wrong, comment '/dagflow dismiss' and a "
    "reason in its thread, or run 'dagflow dismiss' after a local review."
)


def render(report: Report) -> dict[str, object]:
    notifications = [
        *({"level": "warning", "message": _message(note)} for note in report.notes),
        *(
            {"level": "error", "message": _message(f"Not reviewed: {file.reason}"), "locations": [_location(file.path)]}
            for file in report.unread
        ),
    ]
    rules = [_rule(name) for name in sorted(set(map(_rule_id, report.verified)))]
    run = {
        "tool": {"driver": {"name": "dagflow", "version": version("dagflow-bot"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": report.outcome in (Outcome.PASSED, Outcome.BLOCKED) and not report.unread,
                "toolExecutionNotifications": notifications,
            }
        ],
        "artifacts": [
            {"location": _file(file.path), "properties": {"status": file.status, "reason": file.reason}}
            for file in report.files
        ],
        "columnKind": "utf16CodeUnits",
        "results": [_result(finding, is_minor=report.is_minor(finding)) for finding in report.verified],
        "properties": report.model_dump(mode="json", exclude={"verified", "notes"}),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule_id(finding: Finding) -> str:
    return finding.category or "other"


def _rule(name: str) -> dict[str, object]:
    """Describes a category as a rule. Code scanning requires all three texts."""
    return {
        "id": name,
        "shortDescription": _message(f"Verified finding: {name}"),
        "fullDescription": _message(f"dagflow found and verified a fault of the category '{name}' in this change."),
        "help": _message(_HELP),
    }


def _result(finding: Finding, *, is_minor: bool) -> dict[str, object]:
    quotes = (quote for quote in finding.evidence if quote.side == "head")
    joined = [
        *((claim, f"Also causes: {claim.title}") for claim in symptoms(finding)),
        *((claim, "Also here") for claim in other_places(finding)),
    ]
    related = [
        *(_location(quote.path, startLine=quote.line, snippet={"text": quote.quote}) for quote in quotes),
        *({**_location(claim.path, startLine=claim.line), "message": _message(text)} for claim, text in joined),
    ]
    lines = {"startLine": finding.start_line, "endLine": finding.end_line}
    # A finding that an older version stored has no column. Without one, a region ends with its line.
    columns = {"startColumn": 1, **({"endColumn": finding.end_column} if finding.end_column else {})}
    result: dict[str, object] = {
        "ruleId": _rule_id(finding),
        "level": "note" if is_minor else _LEVELS[finding.severity],
        "message": _message("\n\n".join(filter(None, [finding.title, finding.explanation, finding.recommendation]))),
        "locations": [_location(finding.path, **lines, **columns)],
        "relatedLocations": [{"id": number, **location} for number, location in enumerate(related)],
        # Code scanning follows an alert from commit to commit by `primaryLocationLineHash` alone.
        "partialFingerprints": {"dagflowId/v1": finding.id, "primaryLocationLineHash": f"{finding.id}:1"},
        "properties": finding.model_dump(mode="json", include={"severity", "source", "verification"}),
    }
    if finding.suggestion:
        replacement = {"deletedRegion": lines, "insertedContent": {"text": finding.suggestion}}
        result["fixes"] = [
            {"artifactChanges": [{"artifactLocation": _file(finding.path), "replacements": [replacement]}]}
        ]
    return result


def _message(text: str) -> dict[str, str]:
    """Builds a SARIF message. It breaks up `[text](target)`, which SARIF would show as a link."""
    return {"text": text.replace("](", "] (")}


def _file(path: str) -> dict[str, str]:
    return {"uri": quote(path), "uriBaseId": "%SRCROOT%"}


def _location(path: str, **region: object) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": _file(path), **({"region": region} if region else {})}}
