"""A repository's own settings: `.dagflow/config.yml`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field

from bot.config.files import read_file
from bot.data import Json, Written, as_text
from bot.engine.events import Usage
from bot.errors import UsageError
from bot.git.tree import Tree
from bot.llm.question import ModelChoice
from bot.review.analyzers.diagnostic import Diagnostic
from bot.review.findings import Severity
from bot.spec import commands
from bot.spec.document import read_document
from bot.spec.faults import Invalid
from bot.spec.model import Prompted, VerifyNode, short_for
from bot.spec.parsing import parse
from bot.spec.paths import MAX_STARS, has_too_many_stars

CONFIG_PATHS = (".dagflow/config.yml", ".dagflow/config.yaml")
Depth = Literal["fast", "standard", "deep"]
_DEFAULTS = {
    "reviewer": ModelChoice(model="claude-sonnet-5-6", effort="medium"),
    "verifier": ModelChoice(model="claude-opus-5-5", effort="medium"),
    "triage": ModelChoice(model="claude-haiku-5-5", effort="low"),
}


def _has_a_price(model: str) -> str:
    from bot.llm.prices import priced  # Slow to load, and most configs name no model.

    try:
        priced(model, Usage())
    except UsageError as error:
        raise ValueError(str(error)) from error
    return model


def _is_a_pattern(pattern: str) -> str:
    if has_too_many_stars(pattern):
        raise ValueError(f"a pattern may have {MAX_STARS} wildcards at most.")
    GitIgnoreSpec.from_lines([pattern])
    return pattern


def _is_a_command(command: str) -> str:
    if fault := commands.fault_in(command):
        raise ValueError(fault)
    return command


def _is_a_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"'{name}' cannot be the name of a variable.")
    return name


def _without_blanks(given: Json) -> Json:
    """A key whose entries are all commented out is as good as absent."""
    if isinstance(given, dict):
        return {key: _without_blanks(value) for key, value in given.items() if value is not None}
    return given


class _Role(Written):
    model: Annotated[str, AfterValidator(_has_a_price)] | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


Role = Annotated[_Role, short_for("model", _Role)]


class Models(Written):
    reviewer: Role = Field(default_factory=_Role)
    verifier: Role = Field(default_factory=_Role)
    triage: Role = Field(default_factory=_Role)


class SandboxLimits(Written):
    timeout_seconds: float = Field(600, gt=0, le=3_600)
    memory_mb: int = Field(4_096, ge=64)
    env: dict[Annotated[str, AfterValidator(_is_a_name)], Annotated[str, BeforeValidator(as_text)]] = Field(
        default_factory=dict
    )


class Config(Written):
    workflow: str = "pr-review"
    test: Annotated[str, AfterValidator(_is_a_command)] | None = None
    """Runs the one test file that stands in for `{file}`."""
    check: Annotated[str, AfterValidator(_is_a_command)] | None = None
    sandbox: SandboxLimits = Field(default_factory=SandboxLimits)
    ignore: list[Annotated[str, AfterValidator(_is_a_pattern)]] = Field(default_factory=list)
    block_on: Severity = "high"
    depth: Depth = "standard"
    max_usd: float | None = Field(None, ge=0)
    max_pull_request_usd: float = Field(25, ge=0)
    max_rounds: int = Field(30, ge=1)
    approvers: list[str] | None = None
    models: Models = Field(default_factory=Models)
    roles: dict[str, Role] = Field(default_factory=dict)
    """Models for the roles that a team's own workflows name."""

    def model_for(self, node: Prompted) -> ModelChoice:
        usual = node.role if node.role in _DEFAULTS else "verifier" if isinstance(node, VerifyNode) else "reviewer"
        choice = _DEFAULTS[usual]
        if node.role == "second-opinion" or (self.depth == "fast" and usual == "reviewer"):
            choice = choice.model_copy(update={"effort": "low" if usual == "reviewer" else "high"})
        for role in (getattr(self.models, usual), self.roles.get(node.role, _Role())):
            # Not every model takes an effort, so one that was meant for another model is not carried over.
            inherited = choice.effort if role.model in (None, choice.model) else None
            choice = ModelChoice(model=role.model or choice.model, effort=role.effort or inherited)
        return choice


class BrokenConfig(UsageError):
    """The config in a commit is not valid."""

    def __init__(self, path: str, tree: Tree, invalid: Invalid) -> None:
        self.faults = str(invalid)
        where = f"That is the file as committed, at {tree.commit[:7]}. To use another copy, pass: --config {path}"
        super().__init__(f"{invalid}\n{where}")


def read_config(file: Path | None, tree: Tree | None) -> Config:
    """Reads the file that the user names, or else the config in a commit."""
    if file:
        return _parsed(str(file), read_file(file))
    for path in CONFIG_PATHS:
        if tree and path in tree.entries:
            content = tree.raw(path)
            try:
                return _parsed(path, b"a link or a submodule" if content is None else content)
            except Invalid as invalid:
                raise BrokenConfig(path, tree, invalid) from invalid
    return Config()


def _parsed(name: str, content: bytes) -> Config:
    document = read_document(name, content)
    config, faults = parse(Config, _without_blanks({} if document.data is None else document.data), document)
    if faults or config is None:
        raise Invalid(faults)
    return config


def check_edits(files: Mapping[str, bytes]) -> Iterator[Diagnostic]:
    """Finds edits that break the config. Once merged, they would make every review incomplete."""
    for path in files.keys() & set(CONFIG_PATHS):
        try:
            _parsed(path, files[path])
        except Invalid as invalid:
            for fault in invalid.faults:
                effect = f"{fault.message} Once this is merged, no review can pass without an override."
                yield Diagnostic(
                    path, fault.line, fault.message, "high", "Invalid dagflow config", effect, "Mend the setting."
                )
