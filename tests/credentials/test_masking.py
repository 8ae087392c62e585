"""Values are masked by the syntax of their file. The samples are made up."""

import random
import re
import string
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.credentials import Masker, is_credentials_file
from bot.credentials.tokens import tokens_in

PLAIN = "tr0ub4dor-horse"
"""Not random, so only the name that it is given to shows it to be a secret."""
RANDOM = "Zx9" + "Qw7Er5Ty3Ui1Op0As8Df6Gh4Jk2LmNbVc"

# In each sample, § stands for the secret. All else must stay as it is.
BOUND = {
    "a.js": [
        'const apiKey =\n  "§";',
        'const apiKey = // from the console\n  "§";',
        'const s = process.env.CLIENT_SECRET || "§";',
        "const clientSecret = settings.first ?? settings.second ?? '§';",
        'const password = isLive ? process.env.PW : "§";',
        'connect({ "db-password":\n `§` });',
        'function f(password = "§") {}',
        'const { password = "§" } = options;',
        'if ("§" === req.body.password) go();',
        'headers.set("X-Api-Key", "§");',
        'const env = [{ name: "DB_PASSWORD", value: "§" }];',
        'const schema = { password: { doc: "x", default: "§" } };',
        'const secret = Buffer.from("§", "utf8");',
        'this.password ||= "§";',
        'const naïve = "é😀", password =\n "§";',
        '// password = "§"',
    ],
    "a.tsx": ['class A { private readonly apiKey: string | null = "§" as const; }', 'const a = <Db password={"§"} />;'],
    "a.py": [
        'API_KEY: Final[str] = "§"',
        'password: Annotated[str | None, Doc("x")] = "§"',
        'password = os.environ.get("PW") or "§"',
        'x = os.getenv(\n    "DB_PASSWORD",\n    "§",\n)',
        'x = config("SECRET_KEY", cast=str, default="§")',
        'parser.add_argument("--password", default="§")',
        'password: SecretStr = SecretStr("§")',
        'password: str = Field(default="§")',
        'def f(user, *, password: Optional[str] = "§"): ...',
        'user, password = "administrator", "§"',
        'API_KEY = (\n    "§"\n    "§"\n)',
        'password = prefix + "§"',
        'secret = "§".encode()',
        'ok = hmac.compare_digest(password, "§")',
        'password = "§" if live else None',
        'API_KEYS = ["§", "§"]',
        'password = \\\n    b"§"',
        'password = other = "§"',
        'PASSWORD = """\n§\n"""',
        'def get_password():\n    return "§"',
        'smtp.login("me@example.com", "§")',
        'ok = password in ("§", "")',
        'dsn = "host=db password=§"',
    ],
    "a.php": [
        "<?php define('DB_PASSWORD', '§');",
        "<?php $x = getenv('DB_PASSWORD') ?: '§';",
        "<?php return ['password' => env('PW', '§')];",
        '<?php class A { private ?string $password =\n "§"; }',
    ],
    "a.c": ['#define WIFI_PASSWORD "§"\n', 'static const char *const password =\n "§";', 'int a = strcmp(pwd, "§");'],
    "a.cpp": ['std::string password("§");', 'const std::string kApiKey{"§"};', '#  define API_KEY \\\n  "§"\n'],
    "a.go": [
        'package a\nvar secret = []byte("§")',
        "package a\nvar c = Config{Password:\n`§`}",
        'package a\nfunc f() { user, password := "administrator", "§" }',
        'package a\nvar p = flag.String("password", "§", "The password to use")',
    ],
    "a.rs": ['const API_KEY: &\'static str = "§";', 'fn f() { let password = var("PW").unwrap_or("§".to_string()); }'],
    "A.java": [
        'class A { static final byte[] SECRET = "§".getBytes(UTF_8); }',
        'class A { void f() { if ("§".equals(password)) go(); } }',
        'class A { void f() { source.setPassword(\n"§"); builder.password("§"); } }',
        'class A { @Value("${db.password:§}") String a; }',
    ],
    "a.cs": ['class A { public string Password { get; set; } = @"§"; }', 'class A { string ApiKey => "§"; }'],
    "a.rb": ["x = ENV.fetch('DB_PASSWORD') { '§' }", "PASSWORD = ENV['PW'] || '§'.freeze", "f(:password => '§')"],
    "a.kt": ['val password: String? = System.getenv("PW") ?: "§"', 'val a = f(password =\n "§")'],
    "a.swift": ['let password: String? =\n "§"', 'let a = Db(password: "§")'],
    "a.groovy": ['def password = System.getenv("PW") ?: "§"', 'storePassword "§"'],
    "a.lua": ['local password = os.getenv("PW") or "§"'],
    "a.dart": ['const String apiKey =\n "§";'],
    "a.scala": ['val password: Option[String] = Some("§")'],
    "a.exs": ['config :app, password: System.get_env("PW") || "§"'],
    "a.tf": ['variable "db_password" {\n  type = string\n  default = "§"\n}'],
    "a.sh": ['export DB="${DB_PASSWORD:-§}"', "DB_PASSWORD='§' run"],
    "a.json": ['{"password":\n "§"}', '{ // why\n"env": [{"value": "§", "name": "API_KEY"}]}'],
    "a.yml": [
        "password:\n  §\nport: 1",
        "password: >-\n  §\n  §\nport: 1",
        "a: {password: &pw §, b: é}",
        "env:\n- value: §\n  name: DB_PASSWORD",
        'password: {{ .Values.password | default "§" | quote }}',
        "passwords:\n  admin: §",
        "environment:\n  - DB_PASSWORD=§",
    ],
    "a.toml": ['password = """§"""', "api_keys = [\n  '§',\n  '§',\n]", 'db = { user = "me", password = "§" }'],
    "a.properties": ["spring.datasource.password = §", "stripe.api.key=§"],
    "a.xml": [
        "<a><password>\n  §\n</password></a>",
        '<a><add value="§" key="ApiKey"/></a>',
        '<a><string name="api_key">§</string></a>',
        "<a><name>db.password</name><value><![CDATA[§]]></value></a>",
    ],
    "a.md": ['Set it:\n\n```python\nx = os.environ.get("DB_PASSWORD") or "§"\n```\n'],
    "a.vue": ['<script setup>\nconst secret = Buffer.from("§")\n</script>'],
    "a.unknown": ['password = "§"', 'apiKey =\n  "§"'],
}
WHOLE = {
    "a.py": [
        "tolerance = highs_options.primal_feasibility_tolerance",
        "mark_live_blocks_from_entry_point(graph)",
        'password = os.environ.get("DB_PASS2", "")',
        'password = getpass("Password for the database: ")',
        'password = vault.get_secret("prod/db-1")',
        'password = request.form["pw1"]',
        'def f(password: "SecretStr"): ...',
        'errors = {"password": "Must be at least 8 characters"}',
        'rows = User.objects.values("password", "username")',
        'TOKEN_HEADER = "X-Auth-Token-V2"',
        'password = password.encode("latin1")',
        'token = r"[-!#$%&*+.^_|~0-9a-zA-Z]+"',
        'token = f"{self.token[:5]}..."',
        'pad_token = "<|endoftext|>"',
        'log.info("password: " + password)',
        'model = "sk-learn-pipeline-with-gradient-boosting-v2"',
        'name = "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"',
    ],
    "a.ts": [
        'const type = shown ? password : "username";',
        'if (typeof password === "string") go();',
        'const header = "Bearer " + token;',
        'const label = t("password", "Your password");',
        "const apiKey =\n  process.env.API_KEY;",
        'if (token === "end_of_statement") go();',
    ],
    "a.go": ['package a\ntype A struct { Password string `json:"password,omitempty"` }'],
    "a.yml": [
        "password: ${DB_PASSWORD}",
        "password: *shared_one",
        "existingSecret: database-login",
        "password: Please choose a longer one.",
        "secretKeyRef:\n  name: database\n  key: db-login",
    ],
    "locales/fr/login.json": ['{"password": "Mot de passe", "secret": "Geheimnis"}'],
}


def samples(table):
    return [pytest.param(path, text, id=f"{path}-{n}") for path, texts in table.items() for n, text in enumerate(texts)]


@pytest.mark.parametrize(("path", "text"), samples(BOUND))
def test_a_value_that_is_bound_to_a_secrets_name_is_masked_and_nothing_else(path, text):
    assert Masker().in_file(path, text.replace("§", PLAIN)) == text.replace("§", "[masked]")


@pytest.mark.parametrize(("path", "text"), samples(WHOLE))
def test_code_that_only_reads_or_names_a_secret_stays_whole(path, text):
    assert Masker().in_file(path, text) == text


SENSITIVE = {
    "chart/templates/secrets.yaml": (
        "{{- if .Values.create }}\napiVersion: v1\nkind: Secret\nmetadata:\n"
        '  name: {{ include "app.name" . }}-db\nstringData:\n  password: {{ .Values.password | b64enc }}\n'
        "  other: §\n  app.conf: |\n    host = {{ .Values.host }}\n    login = §\n{{- end }}\n"
    ),
    "k8s/db.yaml": "kind: Secret\nmetadata:\n  name: db\ndata:\n  login: §\n---\nkind: ConfigMap\ndata:\n  a: b\n",
    "config/secrets.yml": "# Keep it private.\n# old: §\nlive:\n  stripe: §\n  port: 5432\n  mail: <%= ENV['M'] %>\n",
    "broken/secrets.yaml": "a: [\nstripe: §\n",
    "credentials.json": '{"type": "service_account", "login": "§", "more": ["§"], "uri": "https://example.com/auth"}',
    ".env.local.example": "# Copy this file.\nDEBUG=true\nSMTP_PASS=§\nSTORE=local\nDB_PASSWORD=\n",
    ".env.sh": 'export STRIPE="§"\ncurl https://example.com/setup | sh\n',
    ".npmrc": "registry=https://registry.example.com/\n//registry.example.com/:_authToken=§\n",
    "prod.tfvars": 'region = "eu-west-1"\nlogin = "§"\n',
    "foo.key": '§\nrequire("child_process").exec(command)\n',
}


@pytest.mark.parametrize("path", SENSITIVE)
def test_a_sensitive_file_keeps_its_keys_and_templates_and_loses_any_value(path):
    text = SENSITIVE[path]

    assert not is_credentials_file(path)
    assert Masker().in_file(path, text.replace("§", "swordfish")) == text.replace("§", "[masked]")


def test_files_named_like_credentials_are_reviewed_and_no_value_reaches_the_model(repo, dagflow, model):
    words = '{"title": "Credentials", "save": "Save", "password": "Enter your password"}\n'
    files = {path: text.replace("§", "swordfish") for path, text in SENSITIVE.items() if "broken" not in path}
    code = {f"{n}/{path}": BOUND[path][0].replace("§", PLAIN) for n, path in enumerate(BOUND)}
    repo.commit({**files, **code, "locales/en/credentials.json": words})

    ran = dagflow.review()

    assert {path: status for path, status in ran.files.items() if status != "reviewed"} == {}
    assert re.findall(f"swordfish|{PLAIN}", model.everything_sent + ran.out) == []
    assert words.strip() in "".join(call.own for call in model.calls)


@given(
    st.sampled_from([*BOUND, *SENSITIVE]),
    st.lists(st.sampled_from([*SENSITIVE.values(), *chain(*BOUND.values())]) | st.text(max_size=12), max_size=5),
    st.sampled_from(["\n", "\r\n", " "]),
)
def test_any_text_under_any_name_keeps_its_lines(path, parts, separator):
    text = separator.join(parts).replace("§", RANDOM)

    assert Masker().in_file(path, text).count("\n") == text.count("\n")


def test_ordinary_text_does_not_wait_for_the_rules_of_rare_providers(monkeypatch):
    monkeypatch.setattr("bot.credentials.tokens._scanner", lambda: pytest.fail("The rules were loaded."))
    commit = "3dc84a4a5aaa9b4947da3948afd174a4e4782c63"
    lines = [f"integrity sha512-{RANDOM}==", f"uses: a/b@{commit}", f"v0.0.0-20260414002931-{commit[:12]}", RANDOM * 2]

    assert tokens_in("\n".join([*lines, *chain(*WHOLE.values())])) == []


def test_random_tokens_of_common_and_rare_providers_are_found_whole():
    draw, mixed, hexadecimal = random.Random(1), string.ascii_letters + string.digits, "0123456789abcdef"
    forms = [
        ("gh" + "p_", mixed, 36),
        ("h" + "f_", string.ascii_letters, 34),
        ("AK" + "IA", string.ascii_uppercase, 16),
    ]
    forms += [("dop" + "_v1_", hexadecimal, 64), ("shp" + "at_", hexadecimal, 32), ("lin" + "_api_", mixed, 40)]
    tokens = [start + "".join(draw.choices(letters, k=size)) for start, letters, size in forms for _ in range(20)]

    assert [found.value for found in tokens_in("\n".join(f'use("{token}")' for token in tokens))] == tokens
