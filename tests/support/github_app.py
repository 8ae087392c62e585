"""The stand-in for GitHub as an App meets it: many repositories, tokens for one each, and a record of deliveries."""

import hmac
import json
import secrets
import time
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache

import jwt
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github import GitHub, Refused, Server, addressee, user

APP_ID, INSTALLATION, SECRET = 4242, 99, "dummy-webhook-secret"


@cache
def key():
    return rsa.generate_private_key(65_537, 2_048)


def pem():
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def signed(body, event="pull_request", delivery=None):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest(),
    }


def event(pull, action="synchronize", sender="author", **about):
    return {
        "action": action,
        "repository": {"id": pull.repository_id, "full_name": pull.name},
        "installation": {"id": INSTALLATION},
        "sender": user(sender),
        **(about or {"pull_request": pull.pull}),
    }


class Hub(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.hook = "http://127.0.0.1:9/webhook"
        self.deliveries, self.tokens, self.repositories = [], {}, {}
        self.granted = {"contents": "read", "members": "read"}
        """What a token for the whole installation may ask for."""

    def open(self, repo, name="acme/shop"):
        number = self.repositories.setdefault(name, len(self.repositories) + 1)
        pull = GitHub(repo, self, name, len(self.pulls) + 1, number)
        pull.login, pull.scopes = "dagflow[bot]", {"contents": "read", "pull-requests": "write", "checks": "write"}
        return pull

    def deliver(self, name, payload):
        """Once, as GitHub does. Gives the status, which is 0 if nobody answered."""
        body, guid = json.dumps(payload).encode(), str(uuid.uuid4())
        try:
            status = requests.post(self.hook, body, headers=signed(body, name, guid), timeout=10).status_code
        except requests.ConnectionError:
            status = 0
        listed = {"id": len(self.deliveries), "guid": guid, "event": name, "status_code": status}
        self.deliveries.append((listed | {"delivered_at": datetime.now(UTC).isoformat()}, json.loads(body)))
        return status

    def pushed(self, pull, files=None, action="synchronize"):
        if files:
            pull.push(files)
        return self.deliver("pull_request", event(pull, action))

    def told(self, pull, body, by="maintainer"):
        issue = {"number": pull.number, "pull_request": {"url": self.url}}
        return self.deliver("issue_comment", event(pull, "created", by, issue=issue, comment=pull.say(body, by)))

    def clicked(self, pull, label, by="maintainer", check=None):
        check = check or pull.checks[-1]
        (button,) = (each["identifier"] for each in check["actions"] if each["label"] == label)
        run = {field: check[field] for field in ("external_id", "head_sha")}
        payload = event(pull, "requested_action", by, check_run=run, requested_action={"identifier": button})
        return self.deliver("check_run", payload)

    def answer(self, request, token):
        if request.path.startswith("/app-manifests/"):
            return self._convert(request)
        if request.path.startswith("/app"):
            return self._for_the_app(request, token)
        if token not in self.tokens:
            raise Refused(401, "Bad credentials")
        reachable = [pull for pull in self.pulls if pull.repository_id == self.tokens[token]]
        return addressee(reachable, request).answer(request)

    def may_fetch(self, path, token):
        return self.tokens.get(token) == self.repositories[path[1:].partition(".git/")[0]]

    def may_push(self, token):
        return any(
            pull.repository_id == self.tokens.get(token) and pull.scopes["contents"] == "write" for pull in self.pulls
        )

    def _convert(self, request):
        if str(request) != "POST /app-manifests/dummy-code/conversions":
            raise Refused(404, "Not Found")
        made = {"id": APP_ID, "pem": pem(), "webhook_secret": SECRET, "owner": {"login": "acme"}}
        return made | {"html_url": f"{self.url}/apps/dagflow"}

    def _for_the_app(self, request, token):
        try:
            claims = jwt.decode(token, jwt.Key.load(key().public_key(), "RS256"), ["RS256"], issuer=str(APP_ID))
        except jwt.InvalidTokenError as error:
            raise Refused(401, "A JSON web token could not be decoded") from error
        if claims["exp"] > time.time() + 600:
            raise Refused(401, "The expiration time is too far in the future")
        match request.verb, request.path.split("/")[2:]:
            case "GET", []:
                return {"id": APP_ID, "slug": "dagflow"}
            case "POST", ["installations", number, "access_tokens"] if int(number) == INSTALLATION:
                made = f"dummy-{secrets.token_hex(8)}"
                if "repository_ids" in request.body:
                    (self.tokens[made],) = request.body["repository_ids"]
                elif request.body["permissions"].items() <= self.granted.items():
                    self.readers[made] = request.body["permissions"]
                else:
                    raise Refused(422, "The permissions requested are not granted to this installation.")
                return {"token": made, "expires_at": f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"}
            case "GET", ["hook", "deliveries"]:
                start, size = int(request.query.get("cursor", 0)), int(request.query["per_page"])
                if start + size < len(self.deliveries):
                    following = f"{self.url}/api/v3{request.path}?per_page={size}&cursor={start + size}"
                    request.headers["link"] = f'<{following}>; rel="next"'
                return [listed for listed, _ in reversed(self.deliveries)][start : start + size]
            case "GET", ["hook", "deliveries", number]:
                listed, payload = self.deliveries[int(number)]
                return listed | {"request": {"payload": payload}}
        raise Refused(404, "Not Found")
