"""Credentials are masked. The samples are made up, and put together here so that no scanner takes them for real."""

import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.credentials import Masker
from tests.support.model import KEY, Reply
from tests.support.repos import claim, findings, quote

VALUE = "Zx9" + "Qw7Er5Ty3Ui1Op0As8Df6Gh4Jk2LmNbVc"
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{VALUE}AAAA\n" + f"{VALUE}BBBB\n" * 12 + "-----END RSA PRIVATE KEY-----"
SECRETS = [
    f'client = Client("sk-ant-api03-{VALUE}")',
    f"use('ghp_{VALUE}')",
    f"use('ghs_12345_{VALUE}.{VALUE}.{VALUE}')",
    f"use('sk_live_{VALUE}')",
    f"use('xoxb-1-{VALUE}')",
    f'url = "postgres://app:{VALUE}@db/app"',
    f'headers = {{"Authorization": "Bearer {VALUE}"}}',
    f'DB_PASSWORD = "{VALUE}"',
    f'api_key: str = "{VALUE}"',
    f'{{"clientSecret": "{VALUE}"}}',
    f"os.environ['AWS_SECRET_ACCESS_KEY'] = '{VALUE}'",
    f"export SERVICE_TOKEN={VALUE}",
    f'token := "{VALUE}"',
    f'url = "postgres://app:p%40{VALUE}@db"',
    f'aws_secret_access_key = "/{VALUE}"',
    f'DB_PASS = "${VALUE}"',
    f'ENCRYPTION_KEY = """{VALUE}"""',
    f'os.getenv("DB_PASSWORD", "{VALUE}")',
    f"ENV API_KEY {VALUE}",
    f"export db_password={VALUE}",
    f'passphrase = "two words {VALUE}"',
    f'connect("Server=db;User Id=sa;Password={VALUE}")',
    f'get("https://host/x?user=a&api_key={VALUE}&b=1")',
    f'open("root:{VALUE}@tcp(db)/x")',
    f'url = "postgres://app:p@{VALUE}@db"',
    f"mysql --password={VALUE}",
    f"curl -u admin:{VALUE} host",
    f'const dbPassword string = "{VALUE}"',
    f'char password[] = "{VALUE}";',
    f'"api_key = \\"{VALUE}\\"",',
    f'API_KEY = (\n    "{VALUE}"\n)',
    f'user.setPassword("{VALUE}")',
    f"CREATE USER a WITH PASSWORD '{VALUE}'",
    f'<add key="ApiKey" value="{VALUE}"/>',
    PEM,
    repr(PEM),
]
HARMLESS = [
    "app.update(SECRET_KEY=defaults.DEV_KEY, DEBUG=True)",
    'PASSWORD_HASHER = "pbkdf2_sha256"',
    'cache_key = "user-profile-v2:123"',
    'fields = ["password", "username"]',
    'tokenUrl = "oauth2/v2.0/token"',
    "MAX_TOKENS=a.max_tokens_2 )",
    'check_password("attempt")',
    "token = lexer.next_token()",
    "password = sha256_digest",
    'token_type = "access_token"',
    'PASSWORD_FIELD = "user_password"',
    'api_key = os.environ["API_KEY"]',
    'password = f"{prefix}-suffix"',
    'token: "${{ secrets.GITHUB_TOKEN }}"',
    'url = f"postgres://{user}:{password}@db"',
    'tokenizer = "distilbert-base-uncased-v2"',
    'if line == "-----BEGIN PRIVATE KEY-----":\n    return parse(line)',
    "task-with-a-rather-long-kebab-case-name-number-1",
]


@pytest.mark.parametrize("text", SECRETS, ids=range(len(SECRETS)))
def test_a_credential_is_masked(text):
    assert VALUE not in Masker()(text, code=True)


@pytest.mark.parametrize(
    "text",
    [
        "password: hunter2!x",
        "- name: DB_PASSWORD\n  value: a,b(c)d1",
        "<password>hunter2!",
        "PASSWORD = 'letmein'",
        "id = AKIA" + "ABCDEFGHIJKLMNOP",
    ],
)
def test_short_credentials_are_masked_too(text):
    assert Masker()(text).rstrip("'").endswith("[masked]")


@pytest.mark.parametrize("text", HARMLESS)
def test_code_about_credentials_is_left_readable(text):
    assert Masker()(text, code=True) == text


@given(st.lists(st.sampled_from(SECRETS + HARMLESS) | st.text(max_size=20), max_size=6))
def test_masking_keeps_the_line_count_and_changes_nothing_the_second_time(parts):
    text = "\n".join(parts)

    masked = Masker()(text)

    assert VALUE not in masked
    assert masked.count("\n") == text.count("\n")
    assert Masker()(masked) == masked


def test_no_credential_reaches_the_model_the_journal_or_a_report(repo, dagflow, model, home):
    repo.on_main({"keys.py": f'PEM = """{PEM}"""\n', "untouched.py": f'SECRET = "{VALUE}"\n'})
    repo.commit(
        {
            "keys.py": f'PEM = """{PEM.replace("BBBB", "CCCC", 6).replace("CCCC", "BBBB", 5)}"""\n',
            "conf.py": f'password = "{VALUE}" + undefined\nours = "{KEY}"\n',
            "broken.yml": f"token: {VALUE}\n  bad: [\n",
        },
        f"Use the token ghp_{VALUE}",
    )
    tools = [("read", {"path": "untouched.py"}), ("search", {"pattern": "SECRET"}), ("diff", {"path": "keys.py"})]
    found = claim(path="conf.py", startLine=1, endLine=1, evidence=[quote('password = "[masked]"', 1, "conf.py")])
    model.reviewer = lambda call: Reply(tools=tools) if call.turn == 1 else findings(found)

    reports = [dagflow("review", "--format", form) for form in ("text", "markdown", "json", "sarif")]

    stored = b"".join(path.read_bytes() for path in home.glob("dagflow.db*")).decode(errors="replace")
    assert {"keys.py", "conf.py", "broken.yml"} == {each["path"] for each in reports[2].json["verified"]}
    for seen in (model.everything_sent, stored, *(ran.out + ran.err for ran in reports)):
        assert VALUE not in seen
        assert KEY not in seen


def test_a_search_cannot_be_used_to_guess_a_masked_value(buggy, dagflow, model):
    buggy.on_main({"conf.py": f'SECRET = "{VALUE}"\n'})
    guesses = [("search", {"pattern": f'SECRET = "{start}|masked$'}) for start in (VALUE[:3], "nope")]
    model.reviewer = lambda call: Reply(tools=guesses) if call.turn == 1 else findings()

    dagflow.review()

    assert [line[:10] for line in model.calls[1].last.split("\n")] == ["No matches"] * 2


def test_no_copy_of_an_uncommitted_credentials_file_is_kept(repo, dagflow, model, home):
    repo.write({".env": f"ANYTHING={VALUE}\n"})

    assert dagflow.review().files == {".env": "skipped"}
    objects = [zlib.decompress(path.read_bytes()) for path in home.glob("objects/*/??/*")]
    assert objects
    assert not any(VALUE.encode() in content for content in objects)
