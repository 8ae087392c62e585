"""`dagflow action`."""

import typer


def action() -> None:
    """Process the pull request of a GitHub Actions event. The Action runs this."""
    from bot.action import run_action

    raise typer.Exit(run_action())
