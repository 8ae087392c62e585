"""A credential that the change commits. Its value is never shown."""

import re
from collections.abc import Iterator
from itertools import islice

from bot.repo.credentials import MASK, sure_credentials
from bot.repo.languages import is_prose, is_test
from bot.repo.tree import MAX_FILE_BYTES, Entry, Tree
from bot.review.diagnostic import is_broken_on_purpose
from bot.review.findings import Analysis, Claim, Evidence, Finding, Verification
from bot.review.identity import finding_id
from bot.review.subject import Subject

_MADE_UP = re.compile(r"(?i)example|sample|dummy|fake|test|your|xxxx|0000|1234|abcd|redact|placeholder|[-_]key")
_PUBLIC_BY_DESIGN = "AIza"  # Google's browser and app keys are meant to be shipped.
_SAMPLES = re.compile(r"(?i)(^|/)(examples?|demos?|samples?|e2e|evals?)/")


def find_secrets(subject: Subject, taken: set[str]) -> Analysis:
    """Finds the secrets that the change commits. `taken` are the ids that other findings have."""
    source, findings = "analyzer:credentials", list[Finding]()
    verification = Verification(status="verified", reason="The check reports this at head, and not at base.", by=source)
    for claim in islice(_claims(subject), 30):
        name = finding_id(subject.change, claim, taken | {finding.id for finding in findings})
        findings.append(Finding(**dict(claim), id=name, source=source, verification=verification))
    return Analysis(findings=findings)


def _claims(subject: Subject) -> Iterator[Claim]:
    change = subject.change
    for path, file in change.files.items():
        secret_file = change.head.is_secret(path)
        is_worth_reading = secret_file or _has_masked_text(subject, path)
        text, before = (_text(change.head, file.new), _text(change.base, file.old)) if is_worth_reading else ("", "")
        for at, value in sure_credentials(text):
            if (
                value not in before
                and not _MADE_UP.search(value[4:] if len(value) < 150 else "")
                and len(set(value)) > 10
            ):
                line = text.count("\n", 0, at) + 1
                shown = MASK if secret_file else change.head.source(path).lines[line - 1][:300]
                harmless = is_test(path) or is_prose(path) or is_broken_on_purpose(path) or _SAMPLES.search(path)
                yield _claim(path, line, shown, doubtful=bool(harmless) or value.startswith(_PUBLIC_BY_DESIGN))
                break


def _has_masked_text(subject: Subject, path: str) -> bool:
    file = subject.discovery.reviewable.get(path)
    return bool(file and file.new) and MASK in subject.change.head.source(path).text


def _text(tree: Tree, entry: Entry | None) -> str:
    readable = entry and entry.is_file and tree.size(entry) <= MAX_FILE_BYTES
    return tree.git.blob(entry.sha).decode(errors="replace") if entry and readable else ""


def _claim(path: str, line: int, shown: str, *, doubtful: bool) -> Claim:
    return Claim(
        path=path,
        start_line=line,
        end_line=line,
        severity="medium" if doubtful else "critical",
        category="security",
        title="A credential is committed",
        explanation="This has the form of a real token or private key. Whoever reads the history can use it.",
        evidence=[Evidence(path=path, line=line, quote=shown)],
        recommendation="Revoke it, since deleting the line leaves it in the history. Keep the next in the environment.",
    )
