"""Who has come to a pull request, why, and with what means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import Engine

from bot.app.config import Depth
from bot.app.settings import Settings
from bot.engine.budget import SharedCap
from bot.github.api import PullRequestApi
from bot.github.board import Board
from bot.github.events import Trigger
from bot.github.keeper import Keeper
from bot.github.markers import Markers
from bot.github.vault import Vault
from bot.review.memory import Memory

Nudge = Callable[[], Literal["look", "stop"] | None]
"""Asked often during a round: whether to look at the head now, or to save and stop."""


@dataclass(frozen=True)
class Hosting:
    """What the App has and the Action has not."""

    keeper: Keeper
    database: Engine
    cap: SharedCap
    nudge: Nudge


@dataclass(frozen=True)
class Visit:
    profile: str | None = None
    """In place of the config's workflow."""
    name: str = ""
    """Tells two dagflow workflows on one repository apart."""
    triggers: Sequence[Trigger] = ()
    in_person: bool = False
    """Someone at a terminal, with their own key, who wants this commit reviewed whatever a bot would wait for."""
    dry_run: bool = False
    full: bool = False
    max_usd: float | None = None
    config: Path | None = None
    memory: Memory | None = None
    depth: Depth | None = None
    sarif: Sequence[Path] = ()
    hosting: Hosting | None = None

    @property
    def title(self) -> str:
        return f"dagflow ({self.name})" if self.name else "dagflow"

    @property
    def prompts(self) -> set[int]:
        """The comments and clicks that led to it, unless a push has come since."""
        ids: set[int] = set()
        for trigger in self.triggers:
            ids = (
                set()
                if trigger.moves_head
                else ids | set(filter(None, [trigger.comment, trigger.click.id if trigger.click else None]))
            )
        return ids

    @property
    def may_retry(self) -> bool:
        """A round that failed is not tried again just because someone has said something."""
        return self.in_person or any(not (each.comment or each.click or each.is_a_comment) for each in self.triggers)


def open_board(settings: Settings, api: PullRequestApi, visit: Visit) -> Board:
    markers = Markers(visit.name or visit.profile or "pr-review")
    if visit.hosting:
        return Board(api, visit.hosting.keeper, markers)
    secret = settings.state_key or settings.api_key
    # A dry run writes no state, so it can do without a key to seal it with.
    return Board(api, Vault(secret.get_secret_value() if secret else "unused" if visit.dry_run else ""), markers)
