"""The review's steps that need no model: the transforms that workflows name.

`discover` says which files to review, and `bundle`, `analyze`, `import` and `carry` take its output as their input.
No step leaves anything for another except through its output. The change map only caches what was read from git.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

from bot.code.languages import is_prose
from bot.data import Data, Json
from bot.engine.runtime import Artifact, ItemTransform, WholeTransform
from bot.engine.verdicts import SEVERITIES, findings_in, is_unchecked
from bot.review.analyzers.registry import analyze
from bot.review.analyzers.secret_scan import find_secrets
from bot.review.claims.carry_forward import carry_forward
from bot.review.claims.deduplicate import deduplicate, has_bad_quotes
from bot.review.claims.grounding import ground, source_of
from bot.review.claims.identity import with_earlier_ids
from bot.review.claims.joining import JOINER, covered_by, joins_in
from bot.review.claims.pairing import earlier_pairs, likely_pairs, with_waivers
from bot.review.context import ReviewContext
from bot.review.files.bundles import Bundle, bundle
from bot.review.files.gist import gist
from bot.review.files.overview import outline
from bot.review.files.reverts import render_reverts
from bot.review.findings import Claim, Finding, FindingItem, ImportOutput, at_least
from bot.review.imported.claims import import_results
from bot.review.outputs import (
    AnalyzeOutput,
    BundleItem,
    BundleOutput,
    DiscoverOutput,
    FindingsOutput,
    GroundOutput,
    Overview,
)
from bot.review.related.change_map import ChangeMap
from bot.review.related.edits import edits_in
from bot.review.thresholds import Thresholds
from bot.spec.model import Node, Prompted, is_transform, uses_transform, walk

INVENTORY = "inventory"
"""In place of `discover`, it makes the run one over the whole tree, in which every file counts as added."""
SETTLED = {"discover": ("base", "head"), INVENTORY: ("paths", "head")}
"""The workflow's inputs that decide what each of these sees."""


@dataclass
class Steps:
    """The transforms of one review."""

    change_map: ChangeMap
    thresholds: Thresholds
    nodes: Sequence[Node]
    """The workflow's nodes."""
    is_deep: Callable[[str], bool] = lambda path: False
    """Says whether a file is reviewed at the depth `deep`."""

    def discover(self) -> DiscoverOutput:
        context = self.change_map.context
        return DiscoverOutput(
            base=context.change.commits.base,
            head=context.change.commits.head,
            files=list(context.discovery.reviewable),
            left_out=list(context.discovery.left_out.values()),
            description=context.description,
            rules=context.rulebook.general,
            file_list=context.file_list,
            blocking="|".join(SEVERITIES[SEVERITIES.index(self.thresholds.lowest_serious) :]),
            thresholds=self.thresholds,
        )

    def bundle(self, discovered: DiscoverOutput) -> BundleOutput:
        change_map, context = self.change_map, self._context_for(discovered)
        files, selection = context.discovery.reviewable, context.external.selection
        groups = (
            [c for c in group.chunks if c.path in files and any(path in selection for path in (c.path, *c.also))]
            for group in bundle(change_map)
        )
        bundles = [Bundle(chunks=chunks) for chunks in groups if chunks]
        with_code = [each for each in bundles if not all(is_prose(chunk.path) for chunk in each.chunks)]
        for chunk in (chunk for each in bundles for chunk in each.chunks):
            change_map.key(chunk)  # Fills the caches here, off the event loop and in a fixed order.
            change_map.is_due_again(chunk)
        across = outline(context, bundles) if len(with_code) > 1 else ""
        items = _with_reverts(change_map, bundles)
        return BundleOutput(
            bundles=items,
            deep_bundles=self._deep_parts(items),
            overviews=[Overview(outline=across)] if across else [],
            gist=gist(context.limited_to([path for path in files if path in selection])),
            notes=change_map.notes,
        )

    def _deep_parts(self, bundles: list[BundleItem]) -> list[BundleItem]:
        """Returns the chunks of the deep files. If there are none, a workflow that reads again gets everything."""
        parts = [
            each.model_copy(update={"chunks": chunks})
            for each in bundles
            if (chunks := [chunk for chunk in each.chunks if any(map(self.is_deep, [chunk.path, *chunk.also]))])
        ]
        return parts or bundles

    def analyze(self, discovered: DiscoverOutput) -> AnalyzeOutput:
        context = self._context_for(discovered)
        analysis = analyze(context)
        findings = with_earlier_ids(context.change, analysis.findings, context.external.earlier)
        dependencies = context.discovery.dependencies.analyze()
        findings += dependencies.findings
        secrets = find_secrets(context, taken={finding.id for finding in findings})
        selected = filter(context.external.selection.concerns, (*findings, *secrets.findings))
        return AnalyzeOutput(
            findings=self._with_tiers(FindingItem(**dict(finding)) for finding in selected),
            unchecked=sorted(analysis.unchecked | dependencies.unchecked),
            unscanned=sorted(secrets.unchecked),
            notes=[*analysis.notes, *dependencies.notes, *secrets.notes],
        )

    def import_results(self, discovered: DiscoverOutput) -> ImportOutput:
        return import_results(self._context_for(discovered), self.thresholds)

    def carry(self, discovered: DiscoverOutput) -> FindingsOutput:
        return FindingsOutput(findings=self._carry_into(self._context_for(discovered)))

    def ground(self, artifact: Artifact) -> Json:
        """Turns one dependency's claims into findings. Those that still need a verifier have no `verification`."""
        # A workflow with no `carry` step would never notice a fix, so this step then brings the earlier findings in.
        findings = [] if artifact.earlier or self._has_a_carry_step else list(self._earlier_findings)
        given, context = list(findings_in(artifact.value)), self.change_map.context
        brings_earlier = bool(findings) or any("carried" in finding for finding in given if not artifact.from_model)
        earlier = context.external.earlier
        pairs = earlier_pairs(earlier, self._earlier_findings) if brings_earlier and self._has_a_joiner else []
        if not given or (not artifact.from_model and all("id" in finding for finding in given)):
            # These are findings already. They pass through unparsed, with any keys that a team's own step gave them.
            output = GroundOutput(findings=findings, pairs=with_waivers(pairs, [], earlier)).to_json()
            return output | {"findings": [*output["findings"], *given]}
        # A claim must not repeat an earlier round's finding, even if it arrives before `carry` has ended.
        this_round = map(FindingItem.model_validate, findings_in(list(artifact.earlier)))
        known = [*self._earlier_findings, *(finding for finding in this_round if not finding.carried)]
        reserved = {each.finding.id for each in earlier if not each.fixed}
        for source, group in groupby(given, lambda claim: artifact.source if artifact.from_model else claim["source"]):
            claims = [ground(context.change, Claim.model_validate(claim)) for claim in group]
            new = deduplicate(context.change, claims, known, source, reserved, by_words=not self._has_a_joiner)
            new = self._with_tiers(new)
            if self._has_a_joiner:
                pairs += likely_pairs(new, [finding for finding in known if not has_bad_quotes(finding)])
            known += new
            findings += new
        return GroundOutput(findings=findings, pairs=with_waivers(pairs, findings, earlier)).to_json()

    def recheck(self, outputs: list[Json]) -> Json:
        """Picks the ranked findings that need another verifier. They stay unchanged, so that its verdict fits them."""
        items = [item for output in outputs if isinstance(output, dict) for item in findings_in(output)]
        findings = {item["id"]: FindingItem.model_validate(item) for item in items}
        unchecked = {item["id"] for item in items if is_unchecked(item)}
        failed = {item["id"] for item in items if item["verification"].get("failed")}
        doubted = {
            name for name, each in findings.items() if name not in unchecked | failed and self._is_in_doubt(each)
        }
        settled = {name: finding for name, finding in findings.items() if name not in doubted}
        joins = joins_in(outputs)
        left_alone = unchecked.intersection(join.new for join in joins)
        chosen = doubted | (left_alone - covered_by(settled, joins, unchecked, self.thresholds).keys())
        return {"findings": [item for item in items if item["id"] in chosen]}

    def _is_in_doubt(self, finding: FindingItem) -> bool:
        status, blocks = finding.verification and finding.verification.status, self.thresholds.is_serious(finding)
        return (status == "uncertain" and (blocks or self.is_deep(finding.path))) or (
            status == "verified" and blocks and finding.minor
        )

    def _with_tiers(self, findings: Iterable[FindingItem]) -> list[FindingItem]:
        """Marks the findings that a cheaper verifier may judge: those below `high` that would not block."""

        def is_minor(finding: Finding) -> bool:
            is_grave = self.thresholds.is_serious(finding) or at_least(finding.severity, "high")
            return not (self.is_deep(finding.path) or is_grave or finding.verification)

        placed = map(self._with_its_old_path, findings)
        return [finding.model_copy(update={"minor": is_minor(finding)}) for finding in placed]

    def _with_its_old_path(self, finding: FindingItem) -> FindingItem:
        """Notes where a finding's file was moved from, so that a move does not take it out of a strict area."""
        names = self.change_map.context.change.names_of(finding.path) if self.thresholds.areas else []
        return finding.model_copy(update={"also_under": names[1:]})

    def _context_for(self, discovered: DiscoverOutput) -> ReviewContext:
        return self.change_map.context.limited_to(discovered.files)

    def _carry_into(self, context: ReviewContext) -> list[FindingItem]:
        return self._with_tiers(carry_forward(context, analyzers_run=uses_transform(self.nodes, "analyze")))

    @cached_property
    def _earlier_findings(self) -> list[FindingItem]:
        return self._carry_into(self.change_map.context)

    @cached_property
    def _has_a_joiner(self) -> bool:
        return any(isinstance(node, Prompted) and node.handler == JOINER for node in walk(self.nodes))

    @cached_property
    def _has_a_carry_step(self) -> bool:
        nodes = list(walk(self.nodes))
        grounded = {name for node in nodes if is_transform(node, "ground") for name in node.depends_on}
        return any(is_transform(node, "carry") and node.id in grounded for node in nodes)


def _with_reverts(change_map: ChangeMap, bundles: Sequence[Bundle]) -> list[BundleItem]:
    """Gives each revert to the bundle that has the most to do with it."""
    relations, given = change_map.relations, defaultdict(list)
    reverts = [revert for revert in change_map.reverts if revert.path in change_map.context.external.selection]
    if not bundles and reverts and change_map.context.change.files:
        bundles = [Bundle(chunks=[])]
    for revert in reverts if bundles else ():
        edits = edits_in(revert.path, revert.rows, source_of(change_map.context.change, revert.path))
        paths = {revert.path, *relations.files_related_to(edits)}
        shares = [sum(chunk.path in paths for chunk in each.chunks) for each in bundles]
        given[shares.index(max(shares))].append(revert)
    return [
        BundleItem(chunks=each.chunks, reverts=render_reverts(given[number]) if number in given else "")
        for number, each in enumerate(bundles)
    ]


_Step = Callable[[Steps, DiscoverOutput], Data]
_AFTER_DISCOVER: dict[str, _Step] = {
    "bundle": Steps.bundle,
    "analyze": Steps.analyze,
    "carry": Steps.carry,
    "import": Steps.import_results,
}
_DISCOVERING = ("discover", INVENTORY)
INPUT_FROM = dict.fromkeys(_AFTER_DISCOVER, _DISCOVERING)
NAMES = (*_DISCOVERING, *_AFTER_DISCOVER, "ground", "recheck")


def transforms(steps: Steps) -> dict[str, WholeTransform | ItemTransform]:
    """Returns the steps as the engine calls them, with JSON in and JSON out."""

    def apply(step: _Step, given: Json) -> Json:
        return step(steps, DiscoverOutput.model_validate(given)).to_json()

    return {
        **dict.fromkeys(_DISCOVERING, WholeTransform(lambda _: steps.discover().to_json())),
        **{name: WholeTransform(partial(apply, step)) for name, step in _AFTER_DISCOVER.items()},
        "ground": ItemTransform(steps.ground),
        "recheck": WholeTransform(steps.recheck),
    }
