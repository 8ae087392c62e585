"""`dagflow review` and the Action beside PR-Agent's `review`, each against a stand-in model that answers at once."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from benchmarks import peer, sdk_alone
from benchmarks.action import PullRequest
from benchmarks.changes import Release, git, repository_for
from benchmarks.common import (
    CACHE,
    DAGFLOW,
    LOCKED,
    REVIEW,
    Sample,
    afresh,
    copy_of,
    heading,
    measure,
    median,
    row,
    stand_in,
)


def share_sent(root: Path, paths: Collection[str], prompts: Sequence[str]) -> float:
    """Of the lines that git says were added to these files, how many stand in a prompt as added lines."""
    diff = git(
        root,
        "diff",
        "--unified=0",
        "--diff-algorithm=histogram",
        "--ignore-cr-at-eol",
        "--output-indicator-new=>",
        "main",
        "change",
    )
    added, path = [], ""
    for line in diff.split("\n"):
        if line.startswith("+++ b/"):
            path = line[6:].rstrip("\t")
        elif line.startswith(">") and path in paths:
            added.append(line[1:].strip())
    sent = {text.strip() for text in re.findall(r"^(?:\d+ )?\+(?:\d+\|)?(.*)$", "\n".join(prompts), re.MULTILINE)}
    masked = [re.escape(text).replace(re.escape("[masked]"), ".+") for text in sent if "[masked]" in text]
    return sum(line in sent or any(re.fullmatch(form, line) for form in masked) for line in added) / len(added)


def compare(release: Release, runs: int, program: Path | None) -> None:
    root = repository_for(release, CACHE)
    with stand_in() as model:
        ours = median(runs, lambda: afresh(REVIEW, root, model))
        files = json.loads(ours.out)["files"]
        reviewable = [file["path"] for file in files if file["status"] != "skipped"]
        cells = [release.name, len(files), f"{share_sent(root, reviewable, [call.own for call in model.calls]):.0%}"]
    action = median(runs, lambda: _first_round(root))
    if not program:
        row(*cells, *(f"{each.seconds:.1f} s, {each.megabytes:.0f} MB" for each in (ours, action)))
        return
    with peer.stand_in() as theirs:
        other = median(runs, lambda: peer.run(program, root, theirs, "review"))
        sent = share_sent(root, reviewable, theirs.prompts)
    shown = [
        f"{each.seconds:.1f} s ({each.seconds / other.seconds:.2f}), "
        f"{each.megabytes:.0f} MB ({each.megabytes / other.megabytes:.2f})"
        for each in (ours, action)
    ]
    row(*cells, *shown, f"{other.seconds:.1f} s, {other.megabytes:.0f} MB", f"{sent:.0%}")


def _first_round(source: Path) -> Sample:
    with copy_of(source) as root, PullRequest(root) as pull:
        return pull.round()[0]


def _megabytes(folder: Path, *, bytecode: bool = False) -> float:
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sum(path.stat().st_size for path in files if bytecode or path.suffix != ".pyc") / 2**20


def main(releases: Sequence[Release], runs: int, program: Path | None) -> None:
    heading("Change", "Files", "Lines sent", "CLI", "Action", *(["Peer", "Its lines sent"] if program else []))
    for release in releases:
        compare(release, runs, program)
    with tempfile.TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*install, "-r", str(LOCKED), str(LOCKED.parents[1])], check=True)
        size = _megabytes(Path(folder))
        with stand_in() as model:
            command = ["env", f"PYTHONPATH={folder}", sys.executable, "-S", "-P", "-m", "bot", *REVIEW[1:]]
            first = afresh(command, repository_for(releases[0], CACHE), model)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=False)
        sizes = f"{size:.0f} MB, or {_megabytes(Path(folder), bytecode=True):.0f} MB with bytecode"
    helped = median(runs, lambda: measure([DAGFLOW, "--help"], CACHE, {}))
    print(f"\nThe Action's install: {sizes}. Its first review, with no bytecode: {first.seconds:.1f} s.")
    if program:
        without, whole = (_megabytes(program.parents[1], bytecode=bytecode) for bytecode in (False, True))
        print(f"The peer's install: {without:.0f} MB, or {whole:.0f} MB with bytecode.")
    with peer.stand_in() as answering:
        least = median(runs, lambda: sdk_alone.run(Path(sys.executable), answering))
    print(f"The SDK alone: {least.seconds:.1f} s, {least.megabytes:.0f} MB.")
    print(f"--help: {helped.seconds:.2f} s.")
