"""Runs the programs of `command` nodes: no shell, no credentials in the environment, and bounded output."""

import asyncio
import os
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.engine.host import Exit
from bot.errors import Failure
from bot.repo.credentials import Masker

MAX_OUTPUT_BYTES = 2_000_000
_PRIVATE_NAME = re.compile(
    r"^(ANTHROPIC|DAGFLOW|AWS|ACTIONS|GIT_CONFIG)_|KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE
)


@dataclass(frozen=True)
class Programs:
    directory: Path
    mask: Masker
    environment: Mapping[str, str]

    async def __call__(self, arguments: list[str]) -> Exit:
        inherited = {name: value for name, value in os.environ.items() if not _PRIVATE_NAME.search(name)}
        try:
            process = await asyncio.create_subprocess_exec(
                *arguments,
                cwd=self.directory,
                env={**inherited, **self.environment},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise Failure(f"cannot run '{arguments[0]}': {error.strerror}") from error
        readers = [asyncio.create_task(self._read(stream)) for stream in (process.stdout, process.stderr)]
        try:
            stdout, stderr = await asyncio.gather(*readers)
            return Exit(await process.wait(), stdout, stderr)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            # The pipes close once they are drained, unless a child left the process group with them.
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await asyncio.gather(*readers, return_exceptions=True)
                    await process.communicate()

    async def _read(self, stream: asyncio.StreamReader | None) -> str:
        assert stream
        try:
            await stream.readexactly(MAX_OUTPUT_BYTES + 1)
        except asyncio.IncompleteReadError as ended:
            return self.mask(ended.partial.decode(errors="replace"))
        raise Failure("the program printed more than 2 MB")


async def refuse(arguments: list[str]) -> Exit:
    """In place of `Programs`, for a pull request and for an estimate."""
    raise Failure("commands are not run here")
