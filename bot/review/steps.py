"""The review's deterministic steps, as the transforms that workflows name."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import groupby
from threading import Semaphore

from bot.data import Json
from bot.engine.host import Artifact, ItemTransform, WholeTransform
from bot.engine.verdicts import findings_in
from bot.repo.languages import is_prose
from bot.review.admission import admit
from bot.review.analyzers import analyze
from bot.review.analyzers.credentials import find_secrets
from bot.review.bundles import bundle
from bot.review.carrying import carried
from bot.review.findings import Claim
from bot.review.grounding import ground
from bot.review.imported import import_results
from bot.review.overview import gist, outline
from bot.review.survey import Survey

INVENTORY = "inventory"
"""In place of `discover`, it makes the run one over the whole tree, in which every file counts as added."""
SETTLED = {"discover": ("base", "head"), INVENTORY: ("paths", "head")}
"""The inputs that decide what each of these sees."""
_TURNS = Semaphore(2)


def _discover(survey: Survey, _: Mapping[str, Json]) -> Json:
    subject = survey.subject
    return {
        "base": subject.change.span.base,
        "head": subject.change.span.head,
        "files": list(subject.discovery.reviewable),
        "leftOut": [account.to_json() for account in subject.discovery.left_out.values()],
        "description": subject.description,
        "rules": subject.rulebook.general,
        "fileList": subject.file_list,
    }


def _bundle(survey: Survey, _: Mapping[str, Json]) -> Json:
    subject, bundles = survey.subject, bundle(survey)
    with_code = [each for each in bundles if not all(is_prose(piece.path) for piece in each.pieces)]
    overviews = [{"outline": outline(subject, bundles)}] if len(with_code) > 1 else []
    for piece in (piece for each in bundles for piece in each.pieces):
        survey.key(piece)  # Here, off the event loop and in a fixed order.
    return {
        "bundles": [each.to_json() for each in bundles],
        "overviews": overviews,
        "gist": gist(subject),
        "notes": survey.atlas.notes,
    }


def _analyze(survey: Survey, _: Mapping[str, Json]) -> Json:
    analysis = analyze(survey.subject)
    secrets = find_secrets(survey.subject, taken={finding.id for finding in analysis.findings})
    return {
        "findings": [finding.as_item() for finding in (*analysis.findings, *secrets.findings)],
        "unchecked": sorted(analysis.unchecked),
        "unscanned": sorted(secrets.unchecked),
        "notes": [*analysis.notes, *secrets.notes],
    }


def _import(survey: Survey, _: Mapping[str, Json]) -> Json:
    return import_results(survey.subject)


def _carry(survey: Survey, _: Mapping[str, Json]) -> Json:
    return {"findings": [carried(survey.subject, earlier) for earlier in survey.subject.extras.earlier]}


def _ground(survey: Survey, artifact: Artifact) -> Json:
    """Findings that still need a verifier come out with no `verification`."""
    given = list(findings_in(artifact.value))
    if not artifact.from_model and all("id" in finding for finding in given):
        return {"findings": given}
    change, earlier = survey.subject.change, list(findings_in(list(artifact.earlier)))
    admitted: list[Json] = []
    for source, own in groupby(given, key=lambda claim: artifact.source if artifact.from_model else claim["source"]):
        admitted += admit(
            change, [ground(change, Claim.model_validate(claim)) for claim in own], earlier + admitted, source
        )
    return {"findings": admitted}


_WHOLE: dict[str, Callable[[Survey, Mapping[str, Json]], Json]] = {
    "discover": _discover,
    INVENTORY: _discover,
    "bundle": _bundle,
    "analyze": _analyze,
    "carry": _carry,
    "import": _import,
}
_ITEM_BY_ITEM: dict[str, Callable[[Survey, Artifact], Json]] = {"ground": _ground}
NAMES = (*_WHOLE, *_ITEM_BY_ITEM)


def _in_turn(step: Callable[[Survey, Mapping[str, Json]], Json], survey: Survey, upstream: Mapping[str, Json]) -> Json:
    """Under one interpreter lock more at once are no quicker, and starve the App's webhook. None waits for long."""
    has_a_turn = _TURNS.acquire(timeout=10)
    try:
        return step(survey, upstream)
    finally:
        if has_a_turn:
            _TURNS.release()


def transforms(survey: Survey) -> dict[str, WholeTransform | ItemTransform]:
    return {
        **{name: WholeTransform(partial(_in_turn, step, survey)) for name, step in _WHOLE.items()},
        **{name: ItemTransform(partial(step, survey)) for name, step in _ITEM_BY_ITEM.items()},
    }
