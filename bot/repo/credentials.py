"""Credentials: the files that hold them, and their values wherever else they stand."""

import re
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec

from bot.data import Json
from bot.repo.languages import is_code, is_shell

MASK = "[masked]"

_FILES = GitIgnoreSpec.from_lines(
    """
    .env .env[.~_-]* *.env .dev.vars secrets.*.yml secrets.*.yaml secrets.*.json *.tfvars.json
    .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .dockercfg .s3cfg *.pem
    *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.tfstate *.tfstate.backup *.tfvars id_rsa id_dsa id_ecdsa
    id_ed25519 credentials.json credentials.yml credentials.yaml credentials.toml secrets.json
    secrets.yml secrets.yaml secrets.toml service-account*.json service_account*.json client_secret*.json kubeconfig
    !.env.example !.env.sample !.env.template !.env.dist !*.py !*.js !*.ts !*.mjs !*.cjs !*.rb !*.php !*.go !*.sh
    """.split()
)
_TOOL_FILES = ("/.docker/config.json", "/.kube/config", "/.aws/credentials", "/.gem/credentials", "/.cargo/credentials")

# Each begins with a literal, which lets the regex engine skip through ordinary code.
_TOKENS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(A(?:KI|SI)A[0-9A-Z]{16})\b",
        r"(AIza[\w-]{35})",
        r"(gh[pousr]_[\w.-]{20,})",
        r"(github_pat_\w{20,})",
        r"(glpat-[\w-]{20,})",
        r"(sk-(?<![\w-]sk-)(?:ant-[\w-]{10,}|(?=[\w-]{0,80}\d)[\w-]{32,}))",
        r"(k_(?<=[sr]k_)(?:live|test)_\w{16,})",
        r"(xox[abeprs]-[\w-]{10,})",
        r"(npm_[A-Za-z0-9]{36})",
        r"(pypi-Ag[\w-]{40,})",
        r"(hf_[A-Za-z0-9]{34})",
        r"(SG\.[\w-]{20,}\.[\w-]{20,})",
        r"(eyJ(?<![\w-]eyJ)[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        r"hooks\.slack\.com/services/([\w/]{20,})",
        r"://[^\s:/@'\"]{0,100}:(?!\$\w+@|%s@|%\()([^\s/'\"{<]{3,200})@",
        r":(?<=\w:)([^\s:/'\"{<$%]{3,100})@(?:tcp|unix)\(",
        r" -(?:u|-user) ['\"]?[\w.@-]{1,60}:([^\s'\"${<]{3,200})",
        r"Token ((?=[\w.-]{0,80}\d)[\w.-]{16,})",
        r"Bearer ((?=[\w.~+/-]{0,80}\d)[\w.~+/-]{16,}=*)",
        r"Basic ((?=[A-Za-z+/]{0,80}[\d=])[A-Za-z0-9+/]{16,}=*)",
    )
]
_KNOWN_BY_FORM = 12
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000})", re.DOTALL)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{20,}|(?<=\n)[ \t]*[A-Za-z0-9+/=]{2,}(?=\s*\Z)")
_NAMES = "secret passw _pass passphrase pwd token _key apikey api-key accesskey accountkey privatekey".split()
_PASSWORD = re.compile(r"(passw(or)?d|_pass|passphrase|pwd|secret(_?key)?)", re.IGNORECASE)
_NOT_A_SECRET = re.compile(
    r"tokeni[sz]|secretar|_pass[a-z]|_key(?!$)|.*[_-]?(file|path|dir|url|uri|name|type|ttl|hasher|field|header|env|regex|pattern)s?$",
    re.IGNORECASE,
)
_SECRET_KEY = re.compile(
    r"(api|access|private|encryption|signing|master|auth|license|client|app|service)$", re.IGNORECASE
)
_ASSIGNMENT = re.compile(
    r"(?P<rest>[\w-]{0,30})(?:"
    r"""\\?["'\]]{0,2}(?:(?:\s?:\s?&?\w{1,12}| string|\[\d*\])(?=\s?=))?"""  # a quoted key, or a type
    r"""(?P<sign>[ \t]{0,20}(?::=|=>|=|:)[ \t]{0,20})(?:\(\s{0,40}(?=["']))?"""
    r"""|["']?\s{1,40}value[:=] ?"""  # Kubernetes, and XML attributes
    r"""|(?P<default>["'], ?)(?=["'])|(?P<call>\()(?=["'])|>|(?P<space> ))"""
    r"""(?:[bru]?(?P<quote>"{3}|\\?["'`])(?P<quoted>[^\n"'`]{6,500}?)(?P=quote)"""
    r"""|(?P<bare>[^\s"'`;&|<]{6,500})(?=[\s;&|<"']|\Z))"""
)
_PLACEHOLDER = re.compile(
    r"\$\(?[A-Za-z_]+\)?$|%\w+%$|%\(|<.*>$|~?\.{0,2}(/[a-z_.-]+)+$|.*(\{[\w. ]*\}|\$\{|\{\{|://|\[masked\])"
)
_CODE = re.compile(r"[(\[]|^[a-z_]+\.\w+,?$")
_WORDS = re.compile(r"[a-z_.:/-]+|[A-Z_-]+|[a-z]*([A-Z][a-z]+[_.-]?)+|.* .*")


def is_credentials_file(path: str) -> bool:
    if path.startswith(".github/workflows/"):
        return False
    name = re.sub(r"(\.(bak|old|orig|backup|save)|~)$", "", path.rpartition("/")[2].lower())
    return _FILES.match_file(name) or path == "credentials" or f"/{path}".endswith(_TOOL_FILES)


def sure_credentials(text: str) -> Iterator[tuple[int, str]]:
    """The offset and the value of each that is known by its own form, and so can hardly be anything else."""
    for form in _TOKENS[:_KNOWN_BY_FORM]:
        yield from ((found.start(1), found[1]) for found in form.finditer(text))
    for key in _PRIVATE_KEY.finditer(text):
        if material := re.search(r"[A-Za-z0-9+/]{40,}", key[1][:400]):
            yield key.start(), key[1][material.start() : material.start() + 200]


class Masker:
    """Replaces credentials with a fixed mark. No line is added or removed, so line numbers hold."""

    def __init__(self, known_secrets: Iterable[str] = ()) -> None:
        self._forms = [
            *_TOKENS,
            *(re.compile(f"({re.escape(secret)})") for secret in known_secrets if len(secret) >= 12),
        ]

    def __call__(self, text: str, *, code: bool = False) -> str:
        """In `code`, a word without quotes is a name and not a value."""
        parts, done = [], 0
        for start, end in sorted(self._spans(text, code)):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def in_file(self, path: str, text: str) -> str:
        return self(text, code=_reads_as_code(path))

    def would_reveal(self, path: str, before: str, after: str) -> bool:
        """Whether an edit, such as a rename, takes away what made a value known as a credential."""
        hidden = {before[start:end] for start, end in self._spans(before, _reads_as_code(path))}
        shown = [self.in_file(path, text) for text in (before, after)] if hidden else []
        return any(shown[1].count(value) > shown[0].count(value) for value in hidden)

    def _spans(self, text: str, code: bool) -> list[tuple[int, int]]:
        known = [found.span(1) for form in self._forms for found in form.finditer(text)]
        return [*known, *_private_keys(text), *_assigned_values(text, code)]

    def within(self, value: Json) -> Json:
        """Masks every string in a JSON value, which may quote code."""
        if isinstance(value, dict):
            return {key: self.within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.within(inner) for inner in value]
        return self(value, code=True) if isinstance(value, str) else value


def _reads_as_code(path: str) -> bool:
    return is_code(path) and not is_shell(path)


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    for key in _PRIVATE_KEY.finditer(text):
        # A parser of keys names the header too, but no key follows it there.
        if re.search(r"[A-Za-z0-9+/]{20}", key[1][:400]):
            yield from (found.span() for found in _KEY_MATERIAL.finditer(text, *key.span(1)))


def _assigned_values(text: str, code: bool) -> Iterator[tuple[int, int]]:
    # Latin-1 keeps one byte for each character, so offsets hold, and bytes are lowered far faster than text.
    lowered = text.encode("latin-1", "replace").lower()
    for name in _NAMES:
        at = lowered.find(name.encode())
        while at >= 0:
            found = _ASSIGNMENT.match(text, at + len(name))
            if found and _names_a_secret(text, at, found) and _is_a_value(text, at, found, code):
                yield found.span("quoted" if found["quoted"] else "bare")
            at = lowered.find(name.encode(), at + len(name))


def _names_a_secret(text: str, at: int, found: re.Match[str]) -> bool:
    name, before = text[at : found.end("rest")], text[max(at - 60, 0) : at].rpartition("\n")[2]
    if name.lower() == "_key" and not _SECRET_KEY.search(before):
        return False
    if found["space"]:  # A Dockerfile, or SQL
        return bool(re.fullmatch(r"ENV \w*", before)) or (name == "PASSWORD" and found["quote"] == "'")
    if found["call"]:
        return bool(re.search(r"(set|with)\w*$", before)) and text[found.end() : found.end() + 1] == ")"
    if found["default"]:
        return bool(re.search(r"""(?i)(env|get|fetch|setdefault|define)\(["']\w*$""", before))
    return name.lower() == "_passphrase" or not _NOT_A_SECRET.match(name) or bool(_PASSWORD.fullmatch(name))


def _is_a_value(text: str, at: int, found: re.Match[str], code: bool) -> bool:
    name, value = text[at : found.end("rest")], found["quoted"] or found["bare"]
    line = text[max(at - 60, 0) : at].rpartition("\n")[2]
    inside_a_string = line.count('"') % 2 or line.count("'") % 2
    as_in_a_shell = re.fullmatch(r"\s*(export |ENV |ARG )\w*|[A-Z0-9_]*|.* --[\w-]*", line)
    is_literal = found["space"] or (
        found["sign"] == "=" and (inside_a_string or as_in_a_shell) and not _CODE.search(value)
    )
    if _PLACEHOLDER.match(value) or (code and found["bare"] and not is_literal):
        return False
    if _PASSWORD.fullmatch(name):
        about_passwords = re.search(r"(?i)passw|secret|^(string|required|optional|inherit)$", value)
        return not (about_passwords and _WORDS.fullmatch(value))
    return len(value) >= 12 and not _WORDS.fullmatch(value)
