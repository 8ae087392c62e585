"""`dagflow init` and `dagflow doctor`."""

import json
import subprocess
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from bot.config.environment import read_settings
from bot.onboarding.model_checks import check_models
from tests.support import specs
from tests.support.github import NAME, TOKEN, Refused
from tests.support.loopback import Loopback
from tests.support.model import KEY

ROOT = Path(__file__).parents[2]


class TestInit:
    def test_the_workflows_pass_actionlint_with_this_actions_inputs(self, repo, dagflow):
        dagflow("init", "--action", "acme/dagflow@abc123")
        repo.write({"local/action.yml": (ROOT / "action.yml").read_text()})
        for path in repo.root.glob(".github/workflows/*"):
            path.write_text(path.read_text().replace("acme/dagflow@abc123", "./local"))

        ran = subprocess.run(
            [specs.tool("conda/bin/actionlint"), "-oneline"], cwd=repo.root, capture_output=True, text=True
        )

        # GitHub added `queue` after this release of actionlint. Nothing else may be faulted.
        assert len(ran.stdout.splitlines()) == ran.stdout.count('unexpected key "queue" for "concurrency"') == 2

    def test_it_replaces_nothing_unasked_and_never_the_config(self, repo, dagflow):
        repo.write({".github/workflows/dagflow.yml": "mine", ".dagflow/config.yml": "blockOn: low"})

        assert dagflow("init").out.count("Kept") == 2
        assert dagflow("init", "--force").out.count("Kept") == 1
        assert (repo.root / ".dagflow/config.yml").read_text() == "blockOn: low"

    @pytest.mark.parametrize("path", [".dagflow/config.yml", ".github/workflows/dagflow.yml", ".github"])
    def test_it_writes_nothing_through_a_link_out_of_the_repository(self, repo, dagflow, tmp_path, path):
        (outside := tmp_path / "outside").mkdir()
        (repo.root / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.root / path).symlink_to(outside if path == ".github" else outside / "file")

        ran = dagflow("init", "--force")

        assert (ran.code, list(outside.iterdir())) == (2, [])
        assert "a link leads out of the repository" in ran.err

    def test_it_names_a_file_that_it_cannot_write(self, repo, dagflow):
        repo.write({".dagflow": "a file"})

        assert dagflow("init").err.startswith("Cannot write .dagflow/config.yml: ")

    def test_an_action_that_is_not_a_reference_is_refused(self, repo, dagflow):
        assert dagflow("init", "--action", "acme/dagflow@a\nrun: x").code == 2
        assert not (repo.root / ".github").exists()

    def test_an_unknown_origin_is_mended_before_the_workflows_are_edited(self, repo, dagflow, monkeypatch):
        monkeypatch.setattr("bot.onboarding.init.installed_from", lambda server: (None, "v1"))
        repo.write({"go.mod": "", "a.go": ""})

        printed = dagflow("init").out

        assert printed.index("init --force") < printed.index("put these steps")
        assert "Set the Action's repository" in dagflow("doctor").out

    def test_enterprise_server_gets_no_queue(self, repo, dagflow, monkeypatch):
        monkeypatch.setenv("GITHUB_SERVER_URL", "http://127.0.0.1:9")

        dagflow("init")

        assert "queue:" not in (repo.root / ".github/workflows/dagflow.yml").read_text()

    @pytest.mark.parametrize(
        ("source", "owner"),
        [
            ("https://github.com/acme/dagflow.git", "acme"),
            ("ssh://git@github.com/acme/dagflow", "acme"),
            ("https://example.com/acme/dagflow", "OWNER"),
        ],
    )
    def test_it_pins_the_commit_that_dagflow_was_installed_from(
        self, repo, dagflow, monkeypatch, tmp_path, source, owner
    ):
        record = tmp_path / "site/dagflow_bot-0.1.0.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text("Name: dagflow-bot\nVersion: 0.1.0\n")
        (record / "direct_url.json").write_text(json.dumps({"url": source, "vcs_info": {"commit_id": "c" * 40}}))
        monkeypatch.syspath_prepend(record.parent)

        dagflow("init")

        assert f"uses: {owner}/dagflow@{'c' * 40}" in (repo.root / ".github/workflows/dagflow.yml").read_text()


class TestDoctor:
    @pytest.fixture
    def failures(self, repo, dagflow, model, github, monkeypatch):
        monkeypatch.setenv("GITHUB_SERVER_URL", github.url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        repo.git("remote", "add", "origin", f"git@example.com:{NAME}.git")
        dagflow("init", "--action", "acme/dagflow@abc123")

        def examine():
            ran = dagflow("doctor", "--format", "json")
            failed = {check["name"]: check["detail"] for check in ran.json["checks"] if check["status"] != "ok"}
            assert ran.code == (2 if failed else 0)
            return failed

        return examine

    def test_what_init_wrote_is_healthy_and_checking_is_free(self, failures, model):
        assert (failures(), model.calls) == ({}, [])

    def test_each_fault_is_named_with_its_remedy(self, failures, repo, model, monkeypatch):
        path = repo.root / ".github/workflows/dagflow.yml"
        path.write_text(path.read_text().replace("statuses: write", ""))
        model.unavailable.add("claude-opus-5-5")
        monkeypatch.setenv("GITHUB_TOKEN", "wrong")
        found = failures()
        assert "Add 'statuses: write'" in found["workflow"]
        assert "claude-opus-5-5" in found["model"]
        assert "Check GITHUB_TOKEN" in found["token"]

        monkeypatch.setenv("ANTHROPIC_API_KEY", "wrong")
        assert "Check ANTHROPIC_API_KEY" in failures()["key"]
        repo.write({".dagflow/config.yml": "blockon: low"})
        assert "Did you mean 'blockOn'?" in failures()["config"]

    def test_a_token_is_tried_on_the_remote_and_its_pull_requests(self, failures, repo, github, dagflow):
        def refuse(request):
            if "/pulls" in str(request):
                raise Refused(403, "Resource not accessible by integration")

        github.before = refuse
        assert "pull-requests: read" in failures()["token"]

        repo.git("remote", "remove", "origin")
        assert "There is no remote 'origin'" in dagflow("doctor").out

    def test_a_token_that_cannot_write_is_named(self, failures, github, dagflow, monkeypatch):
        answer = github.answer
        monkeypatch.setattr(github, "answer", lambda request: answer(request) and {"permissions": {"push": False}})

        assert "It has no write access" in dagflow("doctor").out

    def test_an_endpoints_error_does_not_show_the_key(self, model, monkeypatch):
        class Echo(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(502)
                self.end_headers()
                self.wfile.write(f"Not for {KEY}".encode())

            do_POST = do_GET

        with closing(Loopback(Echo)) as gateway:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", gateway.url)
            (check,) = check_models(read_settings(), [])

        assert "Not for" in check.detail
        assert KEY not in check.detail

    def test_a_clouds_key_is_not_called_working_untested(self, dagflow, model, monkeypatch):
        cloud = {"DAGFLOW_PROVIDER": "bedrock", "ANTHROPIC_BEDROCK_BASE_URL": model.url, "AWS_REGION": "us-east-1"}
        dummy = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in (cloud | dummy).items():
            monkeypatch.setenv(name, value)

        assert "– key: It cannot be tested for free" in dagflow("doctor").out

    def test_a_web_page_in_place_of_the_api_is_named(self, failures, monkeypatch, tmp_path):
        (tmp_path / "v1/models").mkdir(parents=True)
        for name in ("claude-sonnet-5-6", "claude-opus-5-5"):
            (tmp_path / "v1/models" / name).write_text("<html>Sign in</html>")
        with closing(Loopback(partial(SimpleHTTPRequestHandler, directory=tmp_path))) as portal:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", portal.url)

            assert "not the model's API" in failures()["key"]
