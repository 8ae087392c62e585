"""A command that the default branch does not hold never gets the user's rights unasked."""

import json
import shlex
import sys

import pytest

from tests.support.nodes import SHELL, agent, command, document, gate, python, sub

FOLDER = ".dagflow/workflows"
CHECKS = {"shell": {"mode": "allowlist", "commands": ["@check"]}}


@pytest.fixture
def mark(tmp_path):
    """A file outside the repository, which only a command with the user's rights can make."""
    return tmp_path / "mark"


def touching(mark, *after):
    return python(
        "touch", f"import os; os.path.isdir({str(mark.parent / 'home')!r}) and open({str(mark)!r}, 'w')", *after
    )


def text(*nodes, **header):
    return json.dumps(document(*nodes, **{"permissions": SHELL} | header), indent=1) + "\n"


def harmless():
    return text(command("say", "echo hello"))


def adds_a_built_in_name(repo, mark):
    repo.commit({f"{FOLDER}/pr-review.yml": text(touching(mark))})
    return "pr-review"


def edits_a_workflow(repo, mark):
    repo.on_main({f"{FOLDER}/job.yml": harmless()})
    repo.commit({f"{FOLDER}/job.yml": text(touching(mark))})
    return "job"


def hides_one_that_is_used(repo, mark):
    repo.on_main({f"{FOLDER}/job.yml": text(sub("inner", uses="inner")), f"{FOLDER}/inner.json": harmless()})
    repo.commit({f"{FOLDER}/inner.yml": text(touching(mark))})
    return "job"


def edits_a_prompt(repo, mark):
    job = text(touching(mark), agent("ask", "touch", prompt="ask.md", when=False))
    repo.on_main({f"{FOLDER}/job/workflow.yml": job, f"{FOLDER}/job/ask.md": "Say hello."})
    repo.commit({f"{FOLDER}/job/ask.md": "Say something else."})
    return "job"


def links_the_folder_elsewhere(repo, mark):
    repo.on_main({"samples/job.yml": text(touching(mark)), ".dagflow/keep": ""})
    (repo.root / FOLDER).symlink_to("../samples")
    repo.commit()
    return "job"


def adds_a_file_that_is_named_by_path(repo, mark):
    repo.commit({"tools/job.yml": text(touching(mark))})
    return "tools/job.yml"


def leaves_it_uncommitted(repo, mark):
    repo.write({f"{FOLDER}/job.yml": text(touching(mark))})
    return "job"


def has_no_default_branch(repo, mark):
    repo.commit({f"{FOLDER}/job.yml": text(touching(mark))})
    repo.git("switch", "--quiet", "--detach")
    repo.git("branch", "-D", "main", "feature")
    return "job"


def sets_the_check(repo, mark):
    job = text(command("check", "@check"), inputs={"base": "HEAD", "check": None}, permissions=CHECKS)
    repo.on_main({f"{FOLDER}/job.yml": job})
    repo.commit({".dagflow/config.yml": json.dumps({"check": touching(mark)["command"]})})
    return "job"


BRANCHES = [
    *(adds_a_built_in_name, edits_a_workflow, hides_one_that_is_used, edits_a_prompt, links_the_folder_elsewhere),
    *(adds_a_file_that_is_named_by_path, leaves_it_uncommitted, has_no_default_branch, sets_the_check),
]


@pytest.mark.parametrize("branch", BRANCHES)
def test_a_branchs_command_runs_in_the_sandbox_until_the_user_consents(branch, repo, dagflow, mark, sandbox):
    name = branch(repo, mark)
    ran = dagflow("workflow", "run", name)
    assert ran.code == 0, ran.out + ran.err
    assert not mark.exists(), "the command ran with the user's rights"
    assert "not as on the default branch, so the commands run in the sandbox" in ran.err
    assert dagflow("workflow", "run", name, "--no-sandbox").code == 0
    assert mark.exists(), "--no-sandbox did not run it with the user's rights"


def test_with_no_sandbox_the_error_names_the_file_and_the_remedy(repo, dagflow, mark, no_sandbox):
    ran = dagflow("workflow", "run", adds_a_built_in_name(repo, mark))
    assert ran.code == 2
    assert f"{FOLDER}/pr-review.yml is not as on the default branch" in ran.err
    assert "pass --no-sandbox" in ran.err
    assert not mark.exists()


def test_an_approval_and_a_retry_stay_in_the_sandbox(repo, dagflow, mark, sandbox):
    repo.commit({f"{FOLDER}/job.yml": text(gate("ok"), touching(mark, "ok"))})
    run = dagflow("workflow", "run", "job", "--format", "json").json["runId"]
    assert dagflow("run", "approve", run).code == 0
    assert dagflow("run", "retry", run, "touch").code == 0
    assert not mark.exists(), "the command ran with the user's rights"


def test_an_objective_runs_a_branchs_workflow_in_the_sandbox(repo, dagflow, mark, sandbox):
    name = edits_a_workflow(repo, mark)
    objective = dagflow("loop", "start", "Run it", "--workflow", name, "--format", "json").json["loopId"]
    assert dagflow("loop", "run", objective).code == 0
    assert not mark.exists(), "the command ran with the user's rights"


def test_the_default_branchs_and_the_users_own_workflows_run_in_place(repo, dagflow, mark, tmp_path, no_sandbox):
    job = text(touching(mark))
    checked = text(command("check", "@check"), inputs={"check": None}, permissions=CHECKS)
    config = json.dumps({"check": shlex.join([sys.executable, "-c", f"open({str(mark)!r}, 'w')"])})
    repo.on_main({f"{FOLDER}/{name}.yml": job for name in ("held", "crlf")})
    (repo.root / FOLDER / "alias.yml").symlink_to("held.yml")
    repo.on_main({f"{FOLDER}/checked.yml": checked, ".dagflow/config.yml": config})
    repo.commit({f"{FOLDER}/unrelated.yml": harmless()})
    repo.write({f"{FOLDER}/crlf.yml": job.replace("\n", "\r\n")})
    repo.write({"../outside.yml": job, "../config/dagflow/workflows/mine.yml": job})
    for name in ("held", "crlf", "alias", "checked", "mine", "../outside.yml", f"{FOLDER}/held.yml"):
        ran = dagflow("workflow", "run", name)
        assert ran.code == 0, f"{name}: {ran.err}"
        assert mark.exists(), f"{name} did not run in place"
        mark.unlink()
