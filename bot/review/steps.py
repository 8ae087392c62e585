"""The review's deterministic steps, as the transforms that workflows name."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from threading import Semaphore

from bot.code.languages import is_prose
from bot.data import Json
from bot.engine.runtime import Artifact, ItemTransform, WholeTransform
from bot.engine.verdicts import SEVERITIES, findings_in
from bot.review.analyzers.credentials import find_secrets
from bot.review.analyzers.registry import analyze
from bot.review.claims.carry_forward import carry_forward
from bot.review.claims.deduplicate import deduplicate
from bot.review.claims.grounding import ground, source_of
from bot.review.claims.identity import with_earlier_ids
from bot.review.files.bundles import Bundle, bundle
from bot.review.files.overview import gist, outline
from bot.review.files.reverts import render_reverts
from bot.review.findings import Claim, Severity
from bot.review.imported.claims import import_results
from bot.review.related.change_map import ChangeMap
from bot.review.related.edits import edits_in
from bot.spec.model import Node, is_transform, uses_transform, walk

INVENTORY = "inventory"
"""In place of `discover`, it makes the run one over the whole tree, in which every file counts as added."""
SETTLED = {"discover": ("base", "head"), INVENTORY: ("paths", "head")}
"""The inputs that decide what each of these sees."""
_TURNS = Semaphore(2)


@dataclass
class Steps:
    """The transforms of one review."""

    change_map: ChangeMap
    block_on: Severity
    nodes: Sequence[Node]
    """The workflow's."""

    def discover(self) -> Json:
        context = self.change_map.context
        return {
            "base": context.change.commits.base,
            "head": context.change.commits.head,
            "files": list(context.discovery.reviewable),
            "leftOut": [account.to_json() for account in context.discovery.left_out.values()],
            "description": context.description,
            "rules": context.rulebook.general,
            "fileList": context.file_list,
            "blocking": "|".join(SEVERITIES[SEVERITIES.index(self.block_on) :]),
        }

    def bundle(self) -> Json:
        change_map = self.change_map
        context, bundles = change_map.context, bundle(change_map)
        with_code = [each for each in bundles if not all(is_prose(chunk.path) for chunk in each.chunks)]
        overviews = [{"outline": outline(context, bundles)}] if len(with_code) > 1 else []
        for chunk in (chunk for each in bundles for chunk in each.chunks):
            change_map.key(chunk)  # Here, off the event loop and in a fixed order.
            change_map.is_due_again(chunk)
        return {
            "bundles": _with_reverts(change_map, bundles),
            "overviews": overviews,
            "gist": gist(context),
            "notes": change_map.symbol_index.notes,
        }

    def analyze(self) -> Json:
        context = self.change_map.context
        analysis = analyze(context)
        findings = with_earlier_ids(context.change, analysis.findings, context.external.earlier)
        secrets = find_secrets(context, taken={finding.id for finding in findings})
        return {
            "findings": [finding.as_item() for finding in (*findings, *secrets.findings)],
            "unchecked": sorted(analysis.unchecked),
            "unscanned": sorted(secrets.unchecked),
            "notes": [*analysis.notes, *secrets.notes],
        }

    def import_results(self) -> Json:
        return import_results(self.change_map.context, self.block_on).to_json()

    def carry(self) -> Json:
        return {"findings": self._carried}

    def ground(self, artifact: Artifact) -> Json:
        """Findings that still need a verifier come out with no `verification`."""
        # A workflow with no `carry` step would never notice a fix, so this step then brings the earlier findings in.
        brought = [] if artifact.earlier or self._has_a_carry_step else self._carried
        given, context = list(findings_in(artifact.value)), self.change_map.context
        if not artifact.from_model and all("id" in finding for finding in given):
            return {"findings": [*brought, *given]}
        # The earlier findings are known whether or not the `carry` step has ended yet.
        known = [*self._carried, *(each for each in findings_in(list(artifact.earlier)) if "carried" not in each)]
        reserved = {each.finding.id for each in context.external.earlier if not each.fixed}
        admitted: list[Json] = []
        for source, own in groupby(
            given, key=lambda claim: artifact.source if artifact.from_model else claim["source"]
        ):
            claims = [ground(context.change, Claim.model_validate(claim)) for claim in own]
            admitted += deduplicate(context.change, claims, known + admitted, source, reserved)
        return {"findings": [*brought, *admitted]}

    @cached_property
    def _carried(self) -> list[Json]:
        return carry_forward(self.change_map.context, analyzers_run=uses_transform(self.nodes, "analyze"))

    @cached_property
    def _has_a_carry_step(self) -> bool:
        nodes = list(walk(self.nodes))
        grounded = {name for node in nodes if is_transform(node, "ground") for name in node.depends_on}
        return any(is_transform(node, "carry") and node.id in grounded for node in nodes)


def _with_reverts(change_map: ChangeMap, bundles: Sequence[Bundle]) -> list[Json]:
    """Gives each revert to the bundle that has the most to do with it."""
    relations, given = change_map.relations, defaultdict(list)
    if not bundles and change_map.reverts and change_map.context.change.files:
        bundles = [Bundle(chunks=[])]
    for revert in change_map.reverts if bundles else ():
        edits = edits_in(revert.path, revert.rows, source_of(change_map.context.change, revert.path))
        paths = {revert.path, *relations.files_related_to(edits)}
        shares = [sum(chunk.path in paths for chunk in each.chunks) for each in bundles]
        given[shares.index(max(shares))].append(revert)
    return [
        each.to_json() | ({"reverts": render_reverts(given[number])} if number in given else {})
        for number, each in enumerate(bundles)
    ]


_WHOLE: dict[str, Callable[[Steps], Json]] = {
    "discover": Steps.discover,
    INVENTORY: Steps.discover,
    "bundle": Steps.bundle,
    "analyze": Steps.analyze,
    "carry": Steps.carry,
    "import": Steps.import_results,
}
NAMES = (*_WHOLE, "ground")


def _in_turn(step: Callable[[Steps], Json], steps: Steps, upstream: Mapping[str, Json]) -> Json:
    """Under one interpreter lock more at once are no quicker, and starve the App's webhook. None waits for long."""
    has_a_turn = _TURNS.acquire(timeout=10)
    try:
        return step(steps)
    finally:
        if has_a_turn:
            _TURNS.release()


def transforms(steps: Steps) -> dict[str, WholeTransform | ItemTransform]:
    whole = {name: WholeTransform(partial(_in_turn, step, steps)) for name, step in _WHOLE.items()}
    return {**whole, "ground": ItemTransform(steps.ground)}
