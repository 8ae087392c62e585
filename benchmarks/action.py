"""Counts what the Action's rounds cost in GitHub calls and in reviewers' input, against stand-ins for both.

python -m benchmarks.action
"""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.changes import git, repository_for
from benchmarks.speed import DAGFLOW, RELEASES, Sample, measure
from tests.support.github import GitHub, Server
from tests.support.model import KEY, Model
from tests.support.repos import Repo
from tests.support.runner import Runner


class PullRequest:
    def __init__(self, source: Path, scratch: Path) -> None:
        git(scratch, "clone", "--quiet", "--branch=main", str(source), "work")
        self.root = scratch / "work"
        git(self.root, "switch", "change")
        self.github, self.model = GitHub(Repo(self.root), Server(scratch / "github")), Model()
        self.runner = Runner(self.github, scratch)

    def round(self) -> tuple[Sample, int, int]:
        """A job for whatever is committed now: its time, its GitHub calls, and the characters of diff that it sent."""
        self.github.push()
        self.github.requests.clear()
        self.model.calls.clear()
        folder, env = self.runner.prepare("pull_request", {"action": "synchronize", "pull_request": self.github.pull})
        env |= {"PATH": os.environ["PATH"], "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.model.url}
        sample = measure([DAGFLOW, "action"], folder, env)
        if "passed" not in sample.err:
            raise RuntimeError(sample.out + sample.err)
        return sample, len(self.github.requests), sum(len(call.own) for call in self.model.calls)

    def edit_one_line(self, path: str) -> bool:
        """Appends a comment to the middle one of the lines that the change adds to a Python file."""
        diff = git(self.root, "diff", "--unified=0", "main...HEAD", "--", path).split("\n")
        added = [line[1:] for line in diff if line.startswith("+") and not line.startswith("+++") and line[1:].strip()]
        text = (self.root / path).read_text()
        unique = [line for line in added if text.count(f"\n{line}\n") == 1 and not line.endswith("\\")]
        if unique:
            line = unique[len(unique) // 2]
            (self.root / path).write_text(text.replace(f"\n{line}\n", f"\n{line}  # edited\n"))
            git(self.root, "commit", "--all", "-m", "Edit one line")
        return bool(unique)

    def rebase_on_unrelated_work(self) -> None:
        git(self.root, "switch", "main")
        (self.root / "UNRELATED.md").write_text("Other people's work.\n")
        git(self.root, "add", "UNRELATED.md")
        git(self.root, "commit", "-m", "Unrelated")
        git(self.root, "rebase", "main", "change")


def main() -> None:
    cache = Path(tempfile.gettempdir(), "dagflow-benchmark")
    cache.mkdir(exist_ok=True)
    print("| change | first round | GitHub calls | one-line commits | input: median, worst | rebase | repeat |")
    print("|---|---|---|---|---|---|---|")
    for release in RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            pull = PullRequest(repository_for(release, cache), Path(scratch))
            first, calls, whole = pull.round()
            changed = git(pull.root, "diff", "--name-only", "--diff-filter=AM", "main", "--", "*.py").split()
            later = [pull.round() for path in changed[:: len(changed) // 20 + 1] if pull.edit_one_line(path)]
            shares = [sent / whole for _, _, sent in later]
            pull.rebase_on_unrelated_work()
            free = [f"{pull.round()[0].seconds:.1f} s, {len(pull.model.calls)} model calls" for _ in range(2)]
            cells = [
                f"{first.seconds:.1f} s, {first.megabytes:.0f} MB",
                f"{calls}, then {max(calls for _, calls, _ in later)}",
                str(len(later)),
                f"{statistics.median(shares):.1%}, {max(shares):.1%}",
            ]
            print(f"| {release.name} | {' | '.join(cells + free)} |", flush=True)


if __name__ == "__main__":
    main()
