"""Writes the workflow file and a starter config into a repository."""

from collections.abc import Iterator
from pathlib import Path

from bot.app.config import CONFIG_PATHS
from bot.app.origin import installed_from
from bot.app.settings import Settings
from bot.errors import UsageError

WORKFLOW_PATH = ".github/workflows/dagflow.yml"
NO_OWNER = "OWNER/dagflow"
_STARTER = Path(__file__).with_name("starter")


def initialize(root: Path, settings: Settings, action: str | None, *, force: bool) -> Iterator[str]:
    """Gives a line for each thing done or still to do. No file that exists is replaced unless `force` says so."""
    origin = installed_from(settings.github_server_url)
    uses = action or f"{origin.repository or NO_OWNER}@{origin.commit}"
    workflow = (_STARTER / "workflow.yml").read_text().replace(f"{NO_OWNER}@COMMIT", uses)
    if settings.github_server_url != "https://github.com":  # Enterprise Server may not know this key yet.
        workflow = workflow.replace("      queue: max\n", "")
    config = next((path for path in CONFIG_PATHS if (root / path).exists()), CONFIG_PATHS[0])
    for path, text, replace in (
        (WORKFLOW_PATH, workflow, force),
        (config, (_STARTER / "config.yml").read_text(), False),
    ):
        if (root / path).exists() and not replace:
            yield f"Kept {path}, which is already there.{' --force replaces it.' if path == WORKFLOW_PATH else ''}"
            continue
        try:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
        yield f"Wrote {path}."
    yield "\nStill to do:"
    if NO_OWNER in (root / WORKFLOW_PATH).read_text():
        yield "  - This dagflow did not come from GitHub, where a runner could get it. Push its source there, then:"
        yield "    dagflow init --force --action OWNER/NAME@COMMIT"
    yield "  - Add your key as a secret: gh secret set ANTHROPIC_API_KEY"
    yield "  - Merge both files into the default branch."
    yield "  - To block merges, make the check 'dagflow' a required one in the branch's rules."
