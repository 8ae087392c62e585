import os
import re
import shutil
import subprocess

import pytest

from tests.support.repos import claim, findings

TOKEN = "dummy-token-for-pages"
HOSTILE = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
OFFLINE = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture
def browse(tmp_path):
    """Gives the page as Chromium holds it once it has loaded."""
    if not shutil.which("chromium"):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs chromium on the PATH")
    command = ["chromium", *OFFLINE, f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom"]
    return lambda url: subprocess.run([*command, url], capture_output=True, text=True, timeout=90, check=True).stdout


def assert_shows_the_run(page):
    assert re.findall(r"<h2>(\w+)</h2>", page) == ["Verified", "Graph", "Timeline"]
    for shown in ("return sum(values) / len(values)", "Traced it.", "model calls", ">verify</text>", "&lt;script&gt;"):
        assert shown in page
    assert not re.search(r"<script|<img|<title>ran", page)


def test_the_pages_need_the_token_and_show_a_models_text_as_text(app, hub, pull, model, browse):
    model.reviewer = findings(claim(title=HOSTILE, explanation=HOSTILE))
    server = app.serve(DAGFLOW_PAGES_TOKEN=TOKEN)
    hub.pushed(pull)
    server.wait_until_idle()

    address = server.url.replace("://", f"://anyone:{TOKEN}@")
    listed = browse(f"{address}/runs")
    (link,) = re.findall(r'href="(runs/[\w-]+)"', listed)
    assert "acme/shop#1" in listed
    assert_shows_the_run(browse(f"{address}/{link}"))

    for path in ("/runs", f"/{link}"):
        for authorization in (None, "Bearer", "Bearer wrong", "Basic !", "Basic é"):
            assert server.get(path, headers={"Authorization": authorization}).status_code == 401
    assert server.get("/runs/nothing", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 404


def test_a_local_run_is_written_as_the_same_page(buggy, dagflow, model, browse, tmp_path):
    model.reviewer = findings(claim(title=HOSTILE, explanation=HOSTILE))
    run = dagflow.review().json["runId"]
    (tmp_path / "run.html").write_text(dagflow("run", "report", run, "--format", "html").out)
    assert_shows_the_run(browse((tmp_path / "run.html").as_uri()))


def test_the_pages_agree_with_github_after_findings_are_accepted(app, hub, pull):
    server = app.serve(DAGFLOW_PAGES_TOKEN=TOKEN)

    def outcomes_shown():
        listed = server.get("/runs", auth=("", TOKEN)).text
        (link,) = re.findall(r'href="(runs/[\w-]+)"', listed)
        pages = (listed, server.get(f"/{link}", auth=("", TOKEN)).text)
        return [set(re.findall(r">\s*(blocked|passed)\b", page, re.IGNORECASE)) for page in pages]

    hub.pushed(pull)
    server.wait_until_idle()
    assert outcomes_shown() == [{"blocked"}, {"blocked"}]

    hub.clicked(pull, "Accept findings")
    server.wait_until_idle()
    assert outcomes_shown() == [{"passed"}, {"passed"}]
