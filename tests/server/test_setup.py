import html
import json
import re

import requests

from tests.support.command import until
from tests.support.github_app import event


def test_the_guided_set_up_ends_in_a_working_app(app, hub, pull, home):
    for name in ("DAGFLOW_APP_ID", "DAGFLOW_PRIVATE_KEY", "DAGFLOW_WEBHOOK_SECRET", "DAGFLOW_OWNERS"):
        del app.environment[name]
    server = app.start("serve", "--port", "0", "--setup", "https://dagflow.example.com/", "--org", "acme")
    link = until(lambda: re.search(r"http://localhost\S+(?=\n)", server.log))[0].replace("localhost", "127.0.0.1")
    state = link.partition("state=")[2]
    assert requests.get(link.replace(state, "guess"), timeout=30).status_code == 403

    form = requests.get(link, timeout=30).text
    assert f'action="{hub.url}/organizations/acme/settings/apps/new?state={state}"' in form
    manifest = json.loads(html.unescape(re.search(r'name="manifest" value="([^"]+)"', form)[1]))
    assert manifest["hook_attributes"] == {"url": "https://dagflow.example.com/webhook"}
    assert manifest["public"] is False
    assert manifest["default_permissions"]["contents"] == "read"

    def come_back(**query):
        return requests.get(manifest["redirect_url"], query, allow_redirects=False, timeout=30)

    assert come_back(code="dummy-code", state="guess").status_code == 403
    assert come_back(code="expired", state=state).status_code == 502
    assert come_back(code="dummy-code", state=state).headers["location"] == f"{hub.url}/apps/dagflow/installations/new"
    assert (home / "app.json").stat().st_mode & 0o777 == 0o600

    hub.hook = f"{server.wait_until_ready().url}/webhook"
    assert hub.deliver("pull_request", event(pull) | {"repository": {"id": 5, "full_name": "stranger/shop"}}) == 403
    assert hub.pushed(pull) == 202
    assert until(lambda: pull.conclusion) == "failure"
