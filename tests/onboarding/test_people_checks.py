"""`doctor` looks up teams, and asks of a workflow only what the config needs."""

from tests.support.github import CONFIG_TOKEN

WORKFLOW = ".github/workflows/dagflow.yml"


def test_doctor_names_an_unknown_team_and_what_an_older_workflow_lacks(buggy, github, dagflow, model, monkeypatch):
    def examine(name):
        return [c for c in dagflow("doctor", "--format", "json").json["checks"] if c["name"] == name]

    dagflow("init", "--action", "acme/dagflow@abc123")
    older = (buggy.root / WORKFLOW).read_text().replace("labeled, unlabeled, ", "")
    buggy.write({WORKFLOW: older.replace(" || github.event.changes.title", "")})
    assert examine("workflow")[0]["status"] == "ok"

    buggy.write({".dagflow/config.yml": "skip: {labels: [a], titles: [b]}\napprovers: ['@acme/web', '@acme/gone']"})
    assert {check["status"] for check in examine("team")} == {"skipped"}
    github.server.teams["acme/web"] = {}
    monkeypatch.setenv("DAGFLOW_CONFIG_TOKEN", CONFIG_TOKEN)
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api/v3")

    assert [check["status"] for check in examine("team")] == ["ok", "failed"]
    (workflow,) = examine("workflow")
    assert all(lack in workflow["detail"] for lack in ("'unlabeled'", "changes.title", "'config-token'"))
