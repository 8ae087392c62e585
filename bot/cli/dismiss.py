"""`dagflow dismiss`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsData, DataFormat


def dismiss(
    name: Annotated[str, typer.Argument(metavar="ID", help="The finding's id, from the report.")],
    why: Annotated[list[str] | None, typer.Argument(metavar="WHY", help="The reason.")] = None,
    form: AsData = DataFormat.TEXT,
) -> None:
    """Close a finding of a local review for good, unless its severity rises. Pull requests are not affected."""
    from bot.cli.output import print_json, say
    from bot.config.environment import read_settings
    from bot.credentials import Masker
    from bot.data import clip
    from bot.git.repository import Git
    from bot.runs.local_reviews import LocalReviews
    from bot.storage.database import open_store

    settings = read_settings()
    reason = clip(Masker(settings.secrets)(" ".join(why or [])), 300)
    with open_store(settings) as store:
        finding = LocalReviews(store, Git(Path.cwd(), store.objects)).dismiss(name.strip().lower(), reason)
    if form is DataFormat.JSON:
        print_json({"dismissed": finding.to_json()})
    else:
        say(f"Dismissed {finding.id}: {finding.title} ({finding.place})")
