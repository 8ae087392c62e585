"""`dagflow init` and `dagflow doctor`."""

import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsData, DataFormat

_MARKS = {"ok": "✓", "failed": "✗", "skipped": "–", "warning": "!"}


def _a_reference(action: str | None) -> str | None:
    if action and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", action):
        raise typer.BadParameter("write it as OWNER/NAME@COMMIT")
    return action


def init(
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME@COMMIT", callback=_a_reference, help="Default: where this dagflow came from."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the workflow files if they are there.")] = False,
) -> None:
    """Write the two GitHub workflow files and a starter config, with the paths that another review tool ignores."""
    from bot.config.environment import read_settings
    from bot.git.repository import Git
    from bot.onboarding.init import initialize
    from bot.review.render.escaping import printable

    with tempfile.TemporaryDirectory() as scratch:
        for line in initialize(Git(Path.cwd(), Path(scratch)), read_settings(), action, force=force):
            print(printable(line))


def doctor(
    live: Annotated[
        bool, typer.Option("--live", help="Also make one small real call of each kind. It says the cost first.")
    ] = False,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Check the key, the models, the token, the workflow's permissions and the config. Exits 2 if one fails."""
    from bot.cli.output import print_json
    from bot.config.environment import read_settings
    from bot.credentials import Masker
    from bot.git.repository import Git
    from bot.onboarding.doctor import run_checks
    from bot.review.render.escaping import printable

    mask = Masker((settings := read_settings()).secrets)
    checks, announce_cost = [], partial(print, file=sys.stderr) if live else None
    with tempfile.TemporaryDirectory() as scratch:
        for unmasked in run_checks(settings, Git(Path.cwd(), Path(scratch)), announce_cost):
            checks.append(check := unmasked.model_copy(update={"detail": mask(unmasked.detail)}))
            if form is DataFormat.TEXT:
                print(printable(f"{_MARKS[check.status]} {check.name}: {check.detail}"), flush=True)
    healthy = all(check.status != "failed" for check in checks)
    if form is DataFormat.JSON:
        print_json({"ok": healthy, "checks": [check.to_json() for check in checks]})
    raise typer.Exit(0 if healthy else 2)
