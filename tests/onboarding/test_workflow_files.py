"""`init` writes the two workflows, and `doctor` names whatever would keep them from gating a merge."""

import pytest

FIRST, SECOND = ".github/workflows/dagflow.yml", ".github/workflows/dagflow-forks.yml"


@pytest.fixture
def examine(repo, dagflow, model):
    dagflow("init", "--action", "acme/dagflow@abc123")
    return lambda: {check["name"]: check for check in dagflow("doctor", "--format", "json").json["checks"]}


def test_doctor_says_what_a_fork_controls_and_misses_the_second_workflow(repo, examine):
    forks = examine()["forks"]
    assert forks["status"] == "ok"
    assert "imitate the name of the check. Require a code owner's review of .github/workflows/" in forks["detail"]

    repo.write({SECOND: None})
    assert "Run 'dagflow init' to add that workflow" in examine()["forks"]["detail"]


def test_doctor_names_each_fault_of_the_two_workflows(repo, examine):
    faults = [
        (FIRST, " edited,", "", "workflow", "Add the type 'edited'"),
        (FIRST, "  review:", "  Dagflow:", "workflow", "Rename the job 'dagflow'"),
        (FIRST, "name: dagflow", "name: Review", "forks", "Add 'Review' to the workflows of 'workflow_run'"),
        (FIRST, "with:\n", "with:\n          state-key: a\n", "forks", "the input 'state-key'"),
        (FIRST, "  pull_request_review_comment:", "  other:", "workflow", "the event 'pull_request_review_comment'"),
        (FIRST, "cancel-in-progress: false", "cancel-in-progress: true", "workflow", "Give it a concurrency group"),
        (SECOND, "[completed]", "[requested, completed]", "forks", "the one type 'completed'"),
        (SECOND, "statuses: write", "checks: write", "forks", "'statuses: write' to the permissions of the job"),
        (SECOND, "pull-requests: read", "", "forks", "'pull-requests: read' to the permissions of the job 'find'"),
        (SECOND, "group: dagflow-", "group: forks-", "forks", "Name its concurrency group as in"),
        (SECOND, "abc123", "def456", "forks", "Use the same version"),
    ]
    for path, old, new, _, _ in faults:
        repo.write({path: (repo.root / path).read_text().replace(old, new)})

    checks = examine()

    for *_, name, remedy in faults:
        assert remedy in checks[name]["detail"]
        assert checks[name]["status"] == "failed"


def test_init_upgrades_a_workflow_that_made_check_runs(repo, dagflow, examine):
    repo.write({FIRST: (repo.root / FIRST).read_text().replace("statuses: write", "checks: write"), SECOND: None})

    kept = dagflow("init", "--action", "acme/dagflow@abc123")
    assert f"Wrote {SECOND}" in kept.out
    assert "add 'statuses: write'" in kept.out

    dagflow("init", "--force", "--action", "acme/dagflow@abc123")
    assert [examine()[name]["status"] for name in ("workflow", "forks")] == ["ok", "ok"]
    assert "checks: write" in (repo.root / FIRST).read_text()


def test_doctor_warns_of_a_workflow_that_starts_no_job_for_a_reply(repo, examine):
    assert "replies" not in examine()

    repo.write({FIRST: (repo.root / FIRST).read_text().replace("github.event.comment.in_reply_to_id ||", "")})

    assert examine()["replies"]["status"] == "warning"


def test_doctor_calls_a_workflow_with_an_empty_name_by_its_path(repo, examine):
    repo.write({FIRST: (repo.root / FIRST).read_text().replace("name: dagflow", "name:")})

    assert f"Add '{FIRST}' to the workflows" in examine()["forks"]["detail"]


@pytest.mark.parametrize(
    "text",
    [
        "# dagflow",
        "on: [{a: b}]\njobs: {a: null, b: {steps: 5}, c: {steps: [{uses: a/dagflow@b, with: [c], env: 1}]}}",
        "on: {pull_request: [opened]}\njobs: {a: {steps: [{uses: a/dagflow@b, with: {name: 5}}]}}",
    ],
)
def test_a_workflow_of_the_wrong_shape_fails_its_check(repo, examine, text):
    repo.write({FIRST: text})

    assert examine()["workflow"]["status"] == "failed"


def test_each_named_job_needs_a_second_stage_of_its_own(repo, examine):
    repo.write({FIRST: (repo.root / FIRST).read_text().replace("with:\n", "with:\n          name: security\n")})

    assert "no workflow on 'workflow_run' runs after this job" in examine()["forks"]["detail"]
