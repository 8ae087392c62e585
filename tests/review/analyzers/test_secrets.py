"""The scan for committed secrets. The samples are made up, and put together here so that no scanner reports them."""

import json
import random
import string
import zlib

import pytest

from bot.credentials import Masker, scanning
from bot.git.change import Change
from bot.git.refs import resolve_range
from bot.git.repository import Git
from bot.review.analyzers import secret_scan
from bot.review.analyzers.secret_scan import find_secrets
from bot.review.context import ExternalInputs, ReviewContext
from bot.review.findings import Earlier, Finding

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def drawn(seed, size=36, letters=BASE62):
    return "".join(random.Random(seed).choices(letters, k=size))


def token(seed):
    return "gh" + "p_" + drawn(seed)


def private_key(seed):
    lines = "".join(drawn(f"{seed}{line}", 64) + "\n" for line in range(6))
    return "-----BEGIN PRIVATE" + f" KEY-----\n{lines}-----END PRIVATE" + " KEY-----\n"


def secrets_of(ran):
    return [each for each in ran.json["verified"] if each["source"] == secret_scan.SOURCE]


def places(ran):
    return sorted((each["path"], each["startLine"], each["severity"]) for each in secrets_of(ran))


@pytest.fixture
def scan(repo, tmp_path):
    """Scans the branch, as a round does that remembers these findings."""

    def run(*earlier):
        git = Git(repo.root, tmp_path / "objects")
        change = Change(git, resolve_range(git, "main", "HEAD"), Masker())
        try:
            return find_secrets(ReviewContext(change, [], ExternalInputs(earlier=earlier)), set())
        finally:
            git.close()

    return run


def test_each_secret_in_a_file_or_a_line_is_a_finding_of_its_own(repo, dagflow, model):
    repo.commit({"app.js": f"maps('AI{'za'}{drawn(1, 35)}');\nuse('{token(2)}', '{token(3)}');\n"})

    ran = dagflow.review()

    assert places(ran) == [("app.js", 1, "medium"), ("app.js", 2, "critical"), ("app.js", 2, "critical")]
    assert ran.code == 1


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_secret_blocks_in_any_file_and_is_never_shown(repo, dagflow, model, home, is_committed):
    repo.on_main({".npmrc": "fund=false\n", ".dagflow/config.yml": "ignore: [ignored/]\n"})
    output = {"output_type": "stream", "name": "stdout", "text": [f"Your key:\n{token(6)}\n"]}
    files = {
        "package-lock.json": json.dumps({"resolved": f"https://{token(1)}@example.com/a.tgz"}),
        "session.har": json.dumps({"log": ["entry " * 40_000, token(2)]}),
        ".env.production": "DB_PASSWORD=tr0ub4dor-horse\n",
        ".npmrc": f"//registry.example.com/:_authToken={drawn(3)}\nfund=false\n",
        "ignored/a.py": f"use('{token(4)}')\n",
        "node_modules/a/a.min.js": f"use('dop{'_v1_'}{drawn(5, 64, '0123456789abcdef')}')\n",
        "a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": [], "outputs": [output]}]}),
        "wide.ps1": f"use '{token(7)}'".encode("utf-16"),
        "unmarked.txt": f"use '{token(8)}'".encode("utf-16-le"),
        "dump.csv": token(9) + "\n" + "a,b\n" * 600_000,
        "data.db": b"\0\1" + token(10).encode() + b"\0 and other rows",
        "deploy/id_rsa": private_key(11),
        "db.py": f"URL = 'postgres://app:{drawn(12, 20)}@db.acme.io/app'\n",
        ".netrc": f"machine acme.io login me password {drawn(13, 20)}\n",
        "config/master.key": drawn(14, 32, "0123456789abcdef"),
    }
    (repo.commit if is_committed else repo.write)(files)

    ran = dagflow.review()

    assert places(ran) == [(path, 1, "critical") for path in sorted(files)]
    stored = b"".join(path.read_bytes() for path in home.glob("dagflow.db*")).decode(errors="replace")
    values = ["tr0ub4dor", drawn("110", 20), *(drawn(seed, 20) for seed in range(1, 14))]
    assert [value for value in values if value in ran.out + ran.err + stored + model.everything_sent] == []


def test_what_is_made_up_or_no_secret_is_not_reported(repo, dagflow, model):
    repo.commit(
        {
            "solver.py": "def f(highs_options, mark_live_blocks_from_entry_point):\n"
            "    return highs_options.primal_feasibility_tolerance, mark_live_blocks_from_entry_point\n",
            ".env.production": "A_PASSWORD=${A}\nB_PASSWORD=changeme\nC_TOKEN=<your token>\nD_PASSWORD=\n"
            f"NEXT_PUBLIC_API_KEY={drawn(1)}\nE_PASSWORD=ENC({drawn(2)})\nPASSWORD_FILE=/run/secrets/db1\n",
            ".env": "DB_PASSWORD=postgres\nURL=postgres://shop:shop_2024@localhost/shop\nJWT_SECRET=dev-secret-123\n"
            "REDIS_PASSWORD=devpassword123\nADMIN_PASSWORD=Password123!\n",
            "prod/secrets.yaml": "kind: ExternalSecret\nspec:\n  data:\n  - secretKey: username\n",
            "marker.js": "const ASSET_TOKEN = '-ASSET-c0ef4f86-b570-44d3-b210-4428c5b7825c';\n",
            ".env.example": f"API_KEY={drawn(3)}\nGITHUB=gh{'p_'}{'x' * 36}\n",
            ".npmrc": "//registry.example.com/:_authToken=${NPM_TOKEN}\n",
            "aws.py": f"use('AK{'IA'}IOSFODNN7EXAMPLE', 'gh{'p_'}{string.ascii_lowercase}0123456789')\n",
            "logo.svg": f"<image href='data:image/png;base64,{drawn(4, 900)}AK{'IA'}{drawn(5, 16).upper()}+A'/>\n",
        }
    )

    ran = dagflow.review()

    assert places(ran) == []
    assert "highs_options.primal_feasibility_tolerance, mark_live_blocks_from_entry_point" in model.everything_sent


def test_what_may_be_harmless_is_shown_and_does_not_block(repo, dagflow, model):
    files = {path: f"use('{token(path)}')\n" for path in ("tests/a.js", "docs/a.js", "examples/a.js", "README.md")}
    files |= {path: f"API_KEY = '{drawn(path)}'\n" for path in ("a.py", ".env.development", "examples/.env")}
    repo.commit(files := files | {".env.production": "SECRET_MANAGER_PROJECT=acme-482913-eu1\n"})

    ran = dagflow.review()

    assert places(ran) == [(path, 1, "medium") for path in sorted(files)]
    assert ran.code == 0


def test_a_token_with_a_valid_checksum_blocks_even_in_a_test(repo, scan):
    checksum = zlib.crc32(drawn(1, 30).encode())
    digits = "".join(BASE62[checksum // 62**place % 62] for place in reversed(range(6)))
    repo.commit({"tests/a.js": f"use('gh{'p_'}{drawn(1, 30)}{digits}')\n"})

    assert [each.severity for each in scan().findings] == ["critical"]


def test_a_secret_that_only_moves_is_not_new_and_hides_no_other(repo, scan):
    repo.on_main({"a.py": f"use('{token(1)}')\n", "old.pem": private_key(2)})
    repo.commit({"a.py": "pass\n", "old.pem": None, "b.js": f"use('{token(1)}', {private_key(2)!r});\n'{token(3)}'"})

    assert [each.place for each in scan().findings] == ["b.js:2"]


def test_an_id_follows_its_secret(repo, scan):
    repo.commit({"certs/localhost.key": private_key(1)})
    (first,) = scan().findings
    repo.commit({"certs/localhost.key": private_key(2), "b.py": f"\n\nKEY = {private_key(1)!r}\n", ".env": token(3)})

    same = {each.path: each.id == first.id for each in scan().findings}

    assert same == {"b.py": True, "certs/localhost.key": False, ".env": False}


def named_by_its_line(path, line, sha):
    """A dismissed finding as 9200d8f stored it."""
    finding = Finding(
        id="0a1b2c3d",
        source="analyzer:credentials",
        path=path,
        start_line=line,
        end_line=line,
        severity="critical",
        title="A credential is committed",
        explanation="This has the form of a real token or private key. Whoever reads the history can use it.",
        evidence=[],
    )
    return Earlier(finding=finding, landmark=None, dismissed=True, sha=sha)


def test_a_stored_id_stays_with_the_same_secret_only(repo, scan):
    first = repo.commit({"certs/localhost.key": private_key(1)})
    second = repo.commit({"certs/localhost.key": private_key(2), "b.py": f"\nKEY = {private_key(1)!r}\n"})

    found = {each.path: each for each in scan(named_by_its_line("certs/localhost.key", 1, first)).findings}
    repo.commit({"b.py": None, "c.pem": private_key(1)})
    later = scan(*(Earlier(finding=each, landmark=None, dismissed=True, sha=second) for each in found.values()))

    assert [path for path, each in found.items() if each.id == "0a1b2c3d"] == ["b.py"]
    assert [each.path for each in later.findings if each.id == "0a1b2c3d"] == ["c.pem"]


def test_a_stored_id_goes_to_no_secret_when_it_cannot_be_told_which(repo, scan):
    sha = repo.commit({"a.py": f"use('{token(1)}', '{token(2)}')\nuse('{token(3)}')\n"})

    for earlier in (named_by_its_line("a.py", 1, sha), named_by_its_line("a.py", 2, "1" * 40)):
        ids = {each.id for each in scan(earlier).findings}
        assert len(ids - {"0a1b2c3d"}) == 3


def test_secrets_past_the_cap_share_a_finding_whose_dismissal_covers_no_other(repo, scan, monkeypatch):
    monkeypatch.setattr(secret_scan, "MAX_LISTED", 2)
    repo.commit({"docs/a.txt": token(0), "z.txt": "\n".join(map(token, range(1, 5)))})
    *listed, rest = scan().findings
    repo.commit({"z.txt": "\n".join(map(token, range(1, 6)))})

    assert [each.place for each in listed] == ["z.txt:1", "z.txt:2"]
    assert (rest.title, rest.severity) == ("The change commits 3 more credentials", "critical")
    assert rest.id not in [each.id for each in scan().findings]


def test_a_file_that_is_not_scanned_is_named(repo, scan, monkeypatch):
    monkeypatch.setattr(secret_scan, "MAX_FILE_BYTES", 100)
    repo.commit({"large.txt": "a" * 101, "release.jks": b"\0"})

    analysis = scan()

    assert analysis.unchecked == {"large.txt", "release.jks"}
    assert "large.txt was not scanned for secrets: it is over 100 MB." in analysis.notes


def test_a_secret_is_found_once_wherever_a_large_file_is_cut(monkeypatch):
    monkeypatch.setattr(scanning, "_OVERLAP_CHARS", 60)
    content = "".join(f"{'.' * seed} {token(seed)}\n" for seed in range(20)).encode()

    for size in range(61, 300, 17):
        monkeypatch.setattr(scanning, "_WINDOW_CHARS", size)
        found = [(each.line, each.value) for each in scanning.secrets_in("a.txt", content)]
        assert found == [(seed + 1, token(seed)) for seed in range(20)]


def test_a_dismissal_stays_with_its_secret_and_passes_to_no_other(repo, dagflow, model):
    repo.commit({"certs/localhost.key": private_key(1)})
    (key,) = secrets_of(dagflow.review())
    assert dagflow("dismiss", key["id"], "It is only for localhost.").code == 0
    repo.commit({"certs/localhost.key": None, "certs/local.key": "\n" + private_key(1)})
    assert dagflow.review().code == 0
    repo.commit({"certs/local.key": private_key(2), ".env": f"GITHUB={token(3)}\n"})

    ran = dagflow.review()

    assert places(ran) == [(".env", 1, "critical"), ("certs/local.key", 1, "critical")]
    assert ran.code == 1
