"""Puts an approved draft into the user's working tree: never over their uncommitted work, and never twice."""

import os
from pathlib import Path

from bot.errors import UsageError
from bot.repo import drafts
from bot.repo.change import ChangedFile
from bot.repo.git import Git
from bot.repo.tree import EXECUTABLE


def apply_to_working_tree(git: Git, start: str, draft: str) -> list[str]:
    """All is checked before anything is written. A file that already has its new content is left alone."""
    changed = drafts.changes(git, start, draft)
    due = _due(git, changed)
    if problems := _problems(git, due):
        raise UsageError(f"Nothing was changed, because {'; '.join(problems)}.")
    for file in due:
        try:
            _write(git, file)
        except OSError as error:
            raise UsageError(f"Cannot write {file.path}: {error.strerror}.") from error
    return [file.path for file in changed]


def obstacles(git: Git, start: str, draft: str) -> list[str]:
    return _problems(git, _due(git, drafts.changes(git, start, draft)))


def _problems(git: Git, due: list[ChangedFile]) -> list[str]:
    """The first ten."""
    return [f"{file.path} {problem}" for file in due if (problem := _problem(git, file))][:10]


def _due(git: Git, changed: list[ChangedFile]) -> list[ChangedFile]:
    return [file for file in changed if _on_disk(git, file.path) != (file.new and file.new.sha)]


def _on_disk(git: Git, path: str) -> str | None:
    file = git.root / path
    if file.resolve() != file or (file.exists() and not file.is_file()):
        return "a link or a folder"
    return git.text("hash-object", "--", path) if file.exists() else None


def _problem(git: Git, file: ChangedFile) -> str | None:
    if any(folder.exists() and not folder.is_dir() for folder in (git.root / file.path).parents):
        return "would stand under a file. Move that file away"
    now = _on_disk(git, file.path)
    if now != (file.old and file.old.sha):
        return "has changed since the patch was made. Put it back, or start again"
    if not file.old or _receipt(git, file.old.sha).exists():
        return None
    kept = [git.maybe("rev-parse", "--verify", "--quiet", f"{where}:{file.path}") for where in ("HEAD", ":0")]
    return None if file.old.sha in kept else "has uncommitted work. Commit it, or keep it with 'git add'"


def _write(git: Git, file: ChangedFile) -> None:
    target = git.root / file.path
    if not file.new:
        target.unlink()
        return
    _receipt(git, file.new.sha).parent.mkdir(exist_ok=True)
    _receipt(git, file.new.sha).touch()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.dagflow")
    draft.unlink(missing_ok=True)
    with os.fdopen(
        os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if file.new.mode == EXECUTABLE else 0o666), "wb"
    ) as out:
        out.write(git.run("cat-file", "--filters", f"--path={file.path}", file.new.sha))
    if target.exists():
        draft.chmod(target.stat().st_mode)
    draft.replace(target)


def _receipt(git: Git, blob: str) -> Path:
    """Marks content that dagflow wrote, and which is therefore nobody's uncommitted work."""
    return git.store / "applied" / blob
