"""Claims, verdicts and findings. The descriptions of their fields are read by the models that fill them in."""

from collections.abc import Collection
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from bot.data import Data, Json, clip
from bot.engine.verdicts import SEVERITIES
from bot.git.change import Side
from bot.git.uncopied import Uncopied

_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Severity: TypeAlias = Literal["low", "medium", "high", "critical"]
SECRET_SCAN = "analyzer:credentials"
TESTED_SUGGESTION = "The test that reproduces the finding passes with this suggestion."
VerdictStatus: TypeAlias = Literal["verified", "refuted", "uncertain"]
Title = Annotated[str, AfterValidator(lambda text: clip(" ".join(map(str.strip, text.strip().splitlines())), 200))]
Prose = Annotated[str, AfterValidator(lambda text: clip(text.strip(), 3_000))]
_CATEGORIES: Json = [
    *("correctness", "security", "data-loss", "concurrency", "error-handling"),
    *("compatibility", "performance", "tests", "team-rule"),
]


class _Reply(Data):
    """The schema that goes out asks for every field and no other. What comes back is read more kindly."""

    model_config = ConfigDict(
        json_schema_serialization_defaults_required=True, json_schema_extra={"additionalProperties": False}
    )


class Evidence(_Reply):
    path: str
    line: int = Field(description="Where the quote starts.")
    quote: str = Field(description="One to five consecutive lines, copied exactly, without the marks in the margin.")
    side: Annotated[Side, _ANY_CASE] = Field("head", description="base for removed code, otherwise head.")


class Claim(_Reply):
    path: str
    start_line: int
    end_line: int = 0
    severity: Annotated[Severity, _ANY_CASE]
    category: Annotated[Title, _ANY_CASE] = Field("correctness", json_schema_extra={"enum": _CATEGORIES})
    title: Title = Field(description="What goes wrong, in one line of at most 80 characters.")
    explanation: Prose = Field(
        description="The input or state that triggers it, and the result. Two to four sentences."
    )
    evidence: Annotated[list[Evidence], AfterValidator(lambda quotes: quotes[:8])]
    recommendation: Prose = Field("", description="How to fix it, in a sentence.")
    suggestion: str | None = Field(
        None, description="Code that replaces startLine to endLine whole, indentation included. Null unless sure."
    )


class Claims(_Reply):
    findings: list[Claim]


Worth: TypeAlias = Literal["fix", "trade-off", "unused", "far-fetched", "slight"]


class Verdict(_Reply):
    status: Annotated[VerdictStatus, _ANY_CASE]
    reason: Prose = Field(description="What you checked and what settled it. One or two sentences.")
    severity: Annotated[Severity | None, _ANY_CASE] = Field(None, description="Your own grade. Null if refuted.")
    evidence: Annotated[list[Evidence], AfterValidator(lambda quotes: quotes[:8])] = Field(default_factory=list)
    harm: Annotated[Literal["security", "data-loss", "crash", "other"], _ANY_CASE] = Field(
        "other", description="An error that the code raises on purpose is not a crash."
    )
    worth: Annotated[Worth | None, _ANY_CASE] = Field(
        None, description="fix if the maintainers would change the code before merging, or else why not."
    )
    preexisting: bool = Field(False, description="Whether the code misbehaved in the same way before the change.")
    suggestion_ok: bool = Field(True, description="Whether the claim's replacement code is right. True if it has none.")


class ProposedTest(_Reply):
    path: str = Field(description="A new file.")
    content: str
    basis: Evidence


class ProvingVerdict(Verdict):
    test: ProposedTest | None = None
    fix: str | None = Field(None, description="Code that replaces the claim's lines whole, or null.")


class Proof(ProposedTest):
    """A test that the engine saw fail at `head`, and pass at base or with a fix."""

    output: str
    head: str
    passes_at_base: bool = True
    passes_with: str | None = None
    """The code that made it pass, in place of the finding's lines."""

    @property
    def observed(self) -> str:
        """Says what the test did, as the end of a sentence that names it."""
        fails = f"fails at {self.head[:7]}"
        return f"passes before the change, and {fails}" if self.passes_at_base else f"{fails}, and passes with a fix"


class _Joining(_Reply):
    claim: int
    other: int
    relation: Annotated[Literal["same", "symptom", "cause"], _ANY_CASE] = Field(description="What claim is to other.")


class Joins(_Reply):
    joins: list[_Joining]


class Answer(_Reply):
    answer: Prose
    evidence: Annotated[list[Evidence], AfterValidator(lambda quotes: quotes[:8])] = Field(default_factory=list)


class Intent(_Reply):
    kind: Annotated[Literal["objection", "intended", "question", "instruction", "none"], _ANY_CASE]
    reason: Title = Field("", description="The writer's reason, in one short line, or empty.")
    preference: Prose = Field("", description="A standing preference of the team, as one sentence, or empty.")


class Edited(_Reply):
    summary: Prose = Field(description="What you changed and why, and what you left undone. A few sentences.")


class Pointer(_Reply):
    path: str
    why: Title = Field(description="What to look at there, in one short line.")


class Summary(_Reply):
    what_changed: Annotated[str, AfterValidator(lambda text: clip(text.strip(), 800))]
    look_first: Annotated[list[Pointer], AfterValidator(lambda pointers: pointers[:3])] = Field(default_factory=list)


class Verification(Data):
    status: VerdictStatus
    reason: str
    by: str
    evidence: list[Evidence] = Field(default_factory=list)
    reproduced: Proof | None = Field(None, exclude_if=lambda proof: proof is None)
    worth: Worth | None = Field(None, exclude_if=lambda worth: worth is None)
    """Whether the maintainers would fix it before merging, or else why not."""
    preexisting: bool = Field(False, exclude_if=lambda flag: not flag)
    """Whether the code misbehaved in the same way at base."""


class Joined(Data):
    """Another claim about the same fault, which is shown under the finding and not by itself."""

    path: str
    line: int
    title: str
    is_symptom: bool = False
    """Whether it is an effect of the finding's fault. Otherwise it is the same fault in other words."""
    evidence: list[Evidence] = Field(default_factory=list)
    """The quotes that it added to the finding's evidence."""
    blocker: "Finding | None" = Field(None, exclude_if=lambda finding: finding is None)
    """The whole claim, if it blocks or would once verified. Later rounds follow it until a verifier finds it gone."""


class Finding(Claim):
    evidence: list[Evidence]
    id: str
    source: str
    end_column: int | None = Field(None, exclude_if=lambda column: column is None)
    """For a verified finding, the column after the end of its last line, in UTF-16 code units from 1."""
    verification: Verification | None = None
    may_repeat: str | None = Field(None, exclude_if=lambda name: name is None)
    """The id of an earlier round's finding that this may be in other words. Their verdicts decide."""
    joined: list[Joined] = Field(default_factory=list, exclude_if=lambda claims: not claims)
    also_under: list[str] = Field(default_factory=list, exclude_if=lambda paths: not paths)
    """Other paths whose thresholds apply: where its file was moved from, and where a joined blocker is."""

    @property
    def proof(self) -> Proof | None:
        return self.verification.reproduced if self.verification else None

    @property
    def has_tested_suggestion(self) -> bool:
        return bool(self.suggestion and self.proof and self.proof.passes_with == self.suggestion)

    @property
    def is_preexisting(self) -> bool:
        return self.verification is not None and self.verification.preexisting

    @property
    def paths(self) -> list[str]:
        """Returns the paths whose settings apply to it. A file that it only quotes is not among them."""
        return [self.path, *self.also_under]

    @property
    def joined_blockers(self) -> "list[Finding]":
        return [claim.blocker for claim in self.joined if claim.blocker]

    def without_claims(self, claims: Collection[Joined]) -> Self:
        """Returns it without some of its joined claims, and without the quotes that they added."""
        added = [quote for claim in claims for quote in claim.evidence]
        evidence = [quote for quote in self.evidence if quote not in added]
        return self.model_copy(update={"evidence": evidence, "joined": [c for c in self.joined if c not in claims]})

    def without_joined_evidence(self) -> Self:
        """Returns it with only its own quotes, as its verifier saw it."""
        return self.model_copy(update={"evidence": self.without_claims(self.joined).evidence})

    def joined_with(self, claim: Claim) -> Joined | None:
        return next((each for each in self.joined if (each.path, each.title) == (claim.path, claim.title)), None)

    @property
    def is_from_an_analyzer(self) -> bool:
        return self.source.startswith("analyzer:")

    @property
    def place(self) -> str:
        return f"{self.path}:{self.start_line}" + (f"-{self.end_line}" if self.end_line > self.start_line else "")


class FindingItem(Finding):
    """A finding as one step passes it to the next."""

    verification: Verification | None = Field(None, exclude_if=lambda verification: verification is None)
    """Left out of the JSON until there is one, which is how a selector picks the findings that need a verifier."""
    carried: Literal["intact", "stale"] | None = Field(None, exclude_if=lambda state: state is None)
    """For a finding of an earlier round: whether its quotes are still in the code."""
    minor: bool = Field(False, exclude_if=lambda flag: not flag)
    """Whether a cheaper verifier may judge it."""


class SourcedClaim(Claim):
    """A claim that another tool made."""

    source: str


class ImportOutput(Data):
    """The output of the `import` step."""

    findings: list[SourcedClaim]
    notes: list[str]
    gaps: list[str]
    """What could not be checked. With any gap, the review cannot pass."""


class Analysis(Data):
    """What checks that need no model found, and what they could not look at."""

    findings: list[Finding]
    unchecked: set[str] = Field(default_factory=set)
    """Changed files that were not checked in full. An earlier finding in one of them is not known to be gone."""
    notes: list[str] = Field(default_factory=list)


class Commits(Data):
    """The two ends of a change."""

    base: str
    head: str
    uncopied: dict[str, Uncopied] = Field(default_factory=dict, exclude_if=lambda files: not files)
    """The files of the working tree for which `head` has only a placeholder."""


class Earlier(Data):
    """A finding of an earlier round, or a blocker that was joined to one."""

    finding: Finding
    landmark: Json
    dismissed: bool
    fixed: bool = False
    withdrawn: bool = False
    accepted: bool = False
    sha: str = ""
    """The commit that its line numbers refer to."""

    @property
    def is_waived(self) -> bool:
        """Says whether it does not block even if it is verified, because of what a person did."""
        return self.dismissed or self.withdrawn or self.accepted


REPLIES: dict[str, type[Data]] = {
    "findings": Claims,
    "verdict": Verdict,
    "joins": Joins,
    "answer": Answer,
    "intent": Intent,
    "summary": Summary,
    "edit": Edited,
}
"""The built-in schemas, by the names that workflows use."""


def schema_of(reply: type[Data]) -> dict[str, Json]:
    schema = reply.model_json_schema(mode="serialization")
    for model in (schema, *schema.get("$defs", {}).values()):
        for part in (model, *model["properties"].values()):
            part.pop("title", None)
            part.pop("default", None)
    return schema


def at_least(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(threshold)
