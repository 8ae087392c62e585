"""Reads another tool's results from SARIF."""

from urllib.parse import unquote

from pydantic import Field, ValidationError

from bot.data import Data, clip
from bot.repo.credentials import Masker

MAX_RESULTS = 20_000


class Imported(Data):
    tool: str
    rule: str
    level: str
    message: str
    uri: str
    start_line: int
    end_line: int


class _Text(Data):
    text: str = ""


class _Region(Data):
    start_line: int = 0
    end_line: int = 0


class _Artifact(Data):
    uri: str = ""


class _Physical(Data):
    artifact_location: _Artifact = Field(default_factory=_Artifact)
    region: _Region = Field(default_factory=_Region)


class _Location(Data):
    physical_location: _Physical = Field(default_factory=_Physical)


class _Result(Data):
    rule_id: str = ""
    kind: str = "fail"
    level: str = "warning"
    message: _Text = Field(default_factory=_Text)
    locations: list[_Location] = Field(default_factory=list)
    suppressions: list[object] | None = None


class _Driver(Data):
    name: str


class _Tool(Data):
    driver: _Driver


class _Run(Data):
    tool: _Tool
    results: list[_Result] | None = None


class _Log(Data):
    runs: list[_Run]


def read_sarif(content: bytes, mask: Masker) -> list[Imported]:
    """Raises ValueError with a short reason."""
    try:
        log = _Log.model_validate_json(content.decode("utf-8-sig", "replace"))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise ValueError(
            f"it is not SARIF ({'.'.join(map(str, error['loc'])) or 'the file'}: {error['msg']})"
        ) from None
    results = [(run.tool.driver.name, result) for run in log.runs for result in run.results or []]
    if len(results) > MAX_RESULTS:
        raise ValueError(f"it has over {MAX_RESULTS:,} results")
    return [
        Imported(
            tool=clip(tool, 40),
            rule=clip(result.rule_id, 80),
            level=result.level,
            message=mask(clip(result.message.text, 1_000)),
            uri=unquote(place.artifact_location.uri).replace("\\", "/"),
            start_line=place.region.start_line,
            end_line=max(place.region.end_line, place.region.start_line),
        )
        for tool, result in results
        if result.kind == "fail" and not result.suppressions
        for place in (location.physical_location for location in result.locations[:1])
    ]
