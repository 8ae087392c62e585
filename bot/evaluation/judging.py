"""Writes the claims that the judge model reads, and records its answers."""

from collections.abc import Iterable, Sequence

from bot.data import Data
from bot.evaluation.cases import Case, Label, Results
from bot.review.findings import Finding


class Judgement(Data):
    claim: int
    label: Label
    worth: bool
    fault: int
    """A number that is the same for claims with one cause and one fix."""


def list_claims(findings: Sequence[Finding]) -> str:
    """Numbers the findings. A severity, a verdict or a joined claim would give the arm away, so none is shown."""
    return "\n\n".join(
        f"{number}. {finding.place}: {finding.title}\n"
        + "\n".join(f"   {line}" for line in finding.explanation.splitlines())
        for number, finding in enumerate(findings, 1)
    )


def record(results: Results, case: Case, keys: Sequence[str], judgements: Iterable[Judgement]) -> None:
    """Adds what the results lack. What they hold stays, since a person may have corrected it."""
    by_key = {keys[each.claim - 1]: each for each in judgements if 1 <= each.claim <= len(keys)}
    names = {each.fault: results.faults[key] for key, each in by_key.items() if key in results.faults}
    for key, each in by_key.items():
        results.labels.setdefault(key, "noise" if each.label == "known" and not case.defect else each.label)
        results.worth.setdefault(key, each.worth)
        results.faults.setdefault(key, names.setdefault(each.fault, key))
