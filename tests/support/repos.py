"""Real git repositories, and the findings that tests make a reviewer report about them."""

import hashlib
import subprocess
from pathlib import Path

from tests.support.model import confirm

CALC = """\
import math


def mean(values):
    if not values:
        return 0
    return sum(values) / len(values)


def spread(values):
    return math.fabs(max(values) - min(values))
"""
UNGUARDED = CALC.replace("    if not values:\n        return 0\n", "")


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root):
        Path(root).mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "--quiet", "--initial-branch=main", "--template=")
        return repo

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.root, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change things"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def on_main(self, files):
        """Commits to main, and rebases the current branch on it."""
        branch = self.git("branch", "--show-current")
        self.git("switch", "--quiet", "main")
        self.commit(files, "Other people's work")
        self.git("switch", "--quiet", branch)
        self.git("rebase", "--quiet", "main")

    def contents(self):
        """Of every file, git's own included."""
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def claim(**changes):
    """A sound finding about `UNGUARDED`, with whatever a test changes."""
    finding = {
        "path": "calc.py",
        "startLine": 5,
        "endLine": 5,
        "severity": "high",
        "category": "correctness",
        "title": "mean divides by zero for an empty list",
        "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.",
        "evidence": [quote("return sum(values) / len(values)", 5)],
        "recommendation": "Put the guard back.",
        "suggestion": None,
    }
    return finding | changes


def quote(text, line, path="calc.py", side="head"):
    return {"path": path, "line": line, "quote": text, "side": side}


def findings(*claims):
    return {"findings": list(claims)}


def review_the_guard(model):
    """The reviewer reports the missing guard, and the verifier agrees while the guard is missing."""
    model.reviewer = lambda call: (
        findings(claim()) if "-5|     if not values" in call.own and "or 1" not in call.own else findings()
    )
    model.verifier = lambda call: confirm(call) | ({"status": "refuted"} if "or 1" in call.own else {})


def module(name, lines=20):
    """Python that no analyzer faults, with lines that stand in no other module."""
    return "".join(f"{name}_{number} = 'the value of {name}, number {number}'\n" for number in range(lines))
