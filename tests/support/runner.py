"""Runs `dagflow action` as GitHub does: a new process on a new machine for each event."""

import json
import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.github import NAME, TOKEN, user

# Each job is forked from a process that has done the slow imports once.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.support.preloaded"])


def _job(folder, environment, arguments, output):
    from bot.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.environ.pop("SSL_CERT_FILE", None)  # The stand-ins need no certificates, and reading them is slow.
    log = os.open(output, os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.argv = ["dagflow", *arguments]
    main()


def start(folder, environment, arguments, output):
    """Starts `dagflow` in a new process, which writes all that it prints to the file `output`."""
    process = _PROCESSES.Process(target=_job, args=[folder, environment, arguments, output])
    process.start()
    return process


@dataclass
class Job:
    folder: Path
    code: int

    def _read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    @property
    def log(self):
        return self._read("log")

    @property
    def summary(self):
        return self._read("summary")

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self._read("outputs").splitlines())

    @property
    def outcome(self):
        return self.outputs["outcome"]

    @property
    def report(self):
        return json.loads(Path(self.outputs["report-json"]).read_text())


class Runner:
    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self.events = []
        self.process = None

    def pushed(self, files=None, action="synchronize", **environment):
        if files:
            self.github.push(files)
        payload = {
            "action": action,
            "pull_request": self.github.pull,
            "sender": self.github.pull["user"] or user("ghost"),
        }
        return self.run("pull_request", payload, **environment)

    def told(self, body, by="maintainer", under=None, **environment):
        return self.prompted_by(self.github.say(body, by, under), **environment)

    def prompted_by(self, comment, **environment):
        if "path" in comment:
            pull = {key: self.github.pull[key] for key in ("number", "head", "base", "user")}
            name, about = "pull_request_review_comment", {"pull_request": pull}
        else:
            name, about = (
                "issue_comment",
                {"issue": {"number": self.github.number, "pull_request": {"url": self.github.url}}},
            )
        return self.run(
            name, {"action": "created", "comment": comment, "sender": comment["user"], **about}, **environment
        )

    def prepare(self, name, payload):
        """A job's folder and its environment."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        payload = json.loads(json.dumps({**payload, "repository": {"id": 1, "full_name": NAME}}))
        self.events.append((name, payload))
        if name.startswith("pull_request"):  # The runs of other events belong to other commits.
            self.github.commits.start_run(payload["pull_request"]["head"]["sha"])
        (folder / "event.json").write_text(json.dumps(payload))
        server = self.github.url
        variables = {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_REPOSITORY": NAME,
            "GITHUB_SERVER_URL": server,
            "GITHUB_API_URL": f"{server}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{server}/api/graphql",
            "GITHUB_OUTPUT": folder / "outputs",
            "GITHUB_STEP_SUMMARY": folder / "summary",
            "GITHUB_TOKEN": TOKEN,
            "RUNNER_TEMP": folder,
            "DAGFLOW_HOME": folder / "home",
        }
        return folder, {key: str(value) for key, value in variables.items()}

    def run(self, name, payload, **environment):
        folder, variables = self.prepare(name, payload)
        self.process = start(folder, {**os.environ, **variables, **environment}, ["action"], "log")
        self.process.join(120)
        job = Job(folder, self.process.exitcode)
        self.process.kill()
        assert job.code is not None, "the job hung"
        assert "Traceback" not in job.log, job.log
        return job
