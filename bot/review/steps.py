"""The review's deterministic steps, as the transforms that workflows name."""

from collections.abc import Callable, Mapping
from functools import partial

from bot.data import Json
from bot.engine.host import Artifact, ItemTransform, WholeTransform
from bot.engine.verdicts import findings_in
from bot.repo.languages import is_prose
from bot.review.analyzers import analyze
from bot.review.bundles import bundle
from bot.review.findings import Claim, Finding, Verification, at_least
from bot.review.grounding import ground
from bot.review.identity import finding_id, same_fault
from bot.review.overview import outline
from bot.review.subject import Subject


def _discover(subject: Subject, _: Mapping[str, Json]) -> Json:
    return {
        "base": subject.change.span.base,
        "head": subject.change.span.head,
        "files": list(subject.discovery.reviewable),
        "leftOut": [account.to_json() for account in subject.discovery.left_out.values()],
        "description": subject.description,
        "rules": subject.rules,
        "fileList": subject.file_list,
    }


def _bundle(subject: Subject, _: Mapping[str, Json]) -> Json:
    bundles = bundle(subject)
    with_code = [each for each in bundles if not all(is_prose(piece.path) for piece in each.pieces)]
    overviews = [{"outline": outline(subject, bundles)}] if len(with_code) > 1 else []
    return {"bundles": [each.to_json() for each in bundles], "overviews": overviews}


def _analyze(subject: Subject, _: Mapping[str, Json]) -> Json:
    return {"findings": [finding.to_json() for finding in analyze(subject)]}


def _ground(subject: Subject, artifact: Artifact) -> Json:
    """Findings that still need a verifier come out with no `verification`."""
    if not artifact.from_model:
        return {"findings": list(findings_in(artifact.value))}
    earlier = [Finding.model_validate(finding) for finding in findings_in(list(artifact.earlier))]
    own: list[Finding] = []
    for given in findings_in(artifact.value):
        grounded = ground(subject.change, Claim.model_validate(given))
        claim = grounded.claim
        # A claim that was thrown out for a bad quote must not swallow a sound one.
        rivals = [(known, known in own) for known in earlier + own if grounded.problems or not _is_refuted(known)]
        twin = next((known for known, mine in rivals if same_fault(known, claim, same_author=mine)), None)
        if twin and (grounded.problems or not twin.verification or at_least(twin.severity, claim.severity)):
            continue
        name = twin.id if twin else finding_id(subject.change, claim, {known.id for known in earlier + own})
        reason = f"Its evidence is not in the code: {'; '.join(grounded.problems)}."
        refuted = Verification(status="refuted", reason=reason, by="grounding") if grounded.problems else None
        own.append(Finding(**dict(claim), id=name, source=artifact.source, verification=refuted))
    return {"findings": [finding.model_dump(mode="json", exclude=_absent(finding)) for finding in own]}


def _is_refuted(finding: Finding) -> bool:
    return finding.verification is not None and finding.verification.status == "refuted"


def _absent(finding: Finding) -> set[str]:
    return set() if finding.verification else {"verification"}


_WHOLE: dict[str, Callable[[Subject, Mapping[str, Json]], Json]] = {
    "discover": _discover,
    "bundle": _bundle,
    "analyze": _analyze,
}
_ITEM_BY_ITEM: dict[str, Callable[[Subject, Artifact], Json]] = {"ground": _ground}
NAMES = (*_WHOLE, *_ITEM_BY_ITEM)


def transforms(subject: Subject) -> dict[str, WholeTransform | ItemTransform]:
    return {
        **{name: WholeTransform(partial(step, subject)) for name, step in _WHOLE.items()},
        **{name: ItemTransform(partial(step, subject)) for name, step in _ITEM_BY_ITEM.items()},
    }
