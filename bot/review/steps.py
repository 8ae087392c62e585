"""The review's deterministic steps, as the transforms that workflows name."""

from collections.abc import Callable, Mapping
from functools import partial

from bot.data import Json
from bot.engine.host import Artifact, ItemTransform, WholeTransform
from bot.engine.verdicts import findings_in
from bot.repo.languages import is_prose
from bot.review.admission import admit
from bot.review.analyzers import analyze
from bot.review.bundles import bundle
from bot.review.carrying import carried
from bot.review.findings import Claim
from bot.review.grounding import ground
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


def _carry(subject: Subject, _: Mapping[str, Json]) -> Json:
    return {"findings": [carried(subject, earlier) for earlier in subject.earlier]}


def _ground(subject: Subject, artifact: Artifact) -> Json:
    """Findings that still need a verifier come out with no `verification`."""
    given = list(findings_in(artifact.value))
    if not artifact.from_model:
        return {"findings": given}
    claims = [ground(subject.change, Claim.model_validate(claim)) for claim in given]
    return {"findings": admit(subject.change, claims, list(findings_in(list(artifact.earlier))), artifact.source)}


_WHOLE: dict[str, Callable[[Subject, Mapping[str, Json]], Json]] = {
    "discover": _discover,
    "bundle": _bundle,
    "analyze": _analyze,
    "carry": _carry,
}
_ITEM_BY_ITEM: dict[str, Callable[[Subject, Artifact], Json]] = {"ground": _ground}
NAMES = (*_WHOLE, *_ITEM_BY_ITEM)


def transforms(subject: Subject) -> dict[str, WholeTransform | ItemTransform]:
    return {
        **{name: WholeTransform(partial(step, subject)) for name, step in _WHOLE.items()},
        **{name: ItemTransform(partial(step, subject)) for name, step in _ITEM_BY_ITEM.items()},
    }
