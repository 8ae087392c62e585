"""Credentials: the files that hold them, and their values wherever else they stand."""

import re
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec

from bot.data import Json

MASK = "[masked]"

_FILES = GitIgnoreSpec.from_lines(
    """
    .env .env.* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .dockercfg .s3cfg *.pem
    *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.tfstate *.tfstate.backup *.tfvars id_rsa id_dsa id_ecdsa
    id_ed25519 credentials credentials.json credentials.yml credentials.yaml credentials.toml secrets.json
    secrets.yml secrets.yaml secrets.toml service-account*.json service_account*.json client_secret*.json kubeconfig
    !.env.example !.env.sample !.env.template !.env.dist !*.py !*.js !*.ts !*.mjs !*.cjs !*.rb !*.php !*.go !*.sh
    """.split()
)
_TOOL_FILES = (".docker/config.json", ".kube/config")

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
        r"://[^\s:/@'\"]{0,100}:([^\s/@'\"${<%]{3,200})@",
        r"Bearer ((?=[\w.~+/-]{0,80}\d)[\w.~+/-]{16,}=*)",
        r"Basic ((?=[A-Za-z+/]{0,80}[\d=])[A-Za-z0-9+/]{16,}=*)",
    )
]
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000})", re.DOTALL)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{20,}|(?<=\n)[ \t]*[A-Za-z0-9+/=]{2,}(?=\s*\Z)")
_NAMES = (
    "secret",
    "passw",
    "pwd",
    "token",
    "api_key",
    "apikey",
    "api-key",
    "access_key",
    "accesskey",
    "accountkey",
    "private_key",
)
_ASSIGNMENT = re.compile(
    r"""(?P<rest>[\w-]{0,30})["'\]]{0,2}(?:\s?:\s?&?\w{1,12}(?=\s?=))?(?P<sign>[ \t]{0,20}(?::=|=>|=|:)[ \t]{0,20})"""
    r"""(?:[bru]?(?P<quote>["'`])(?P<quoted>[^\s"'`]{6,500})(?P=quote)|(?P<bare>[^\s"'`;,()\[\]]{6,500})(?=[\s;]|\Z))"""
)
_NOT_A_VALUE = re.compile(r"[$%<{/.]|.*(\{\w*\}|\$\{|://)|\[masked\]")
_WORDS = re.compile(r"[a-z_.:/-]+|[A-Z_-]+|[a-z]*([A-Z][a-z]+[_.-]?)+")


def is_credentials_file(path: str) -> bool:
    return _FILES.match_file(path.rpartition("/")[2].lower()) or f"/{path}".endswith(
        tuple(f"/{f}" for f in _TOOL_FILES)
    )


class Masker:
    """Replaces credentials with a fixed mark. No line is added or removed, so line numbers hold."""

    def __init__(self, known_secrets: Iterable[str] = ()) -> None:
        self._forms = [
            *_TOKENS,
            *(re.compile(f"({re.escape(secret)})") for secret in known_secrets if len(secret) >= 12),
        ]

    def __call__(self, text: str, *, code: bool = False) -> str:
        """In `code`, a word without quotes is a name and not a value."""
        spans = [found.span(1) for form in self._forms for found in form.finditer(text)]
        spans += [*_private_keys(text), *_assigned_values(text, code)]
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def within(self, value: Json) -> Json:
        """Masks every string in a JSON value, which may quote code."""
        if isinstance(value, dict):
            return {key: self.within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.within(inner) for inner in value]
        return self(value, code=True) if isinstance(value, str) else value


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
            if found and _is_secret(text[at : found.end("rest")], found, code):
                yield found.span("quoted" if found["quoted"] else "bare")
            at = lowered.find(name.encode(), at + len(name))


def _is_secret(name: str, found: re.Match[str], code: bool) -> bool:
    value = found["quoted"] or found["bare"]
    like_a_shell_variable = name.isupper() and found["sign"] == "="
    if _NOT_A_VALUE.match(value) or (code and found["bare"] and not like_a_shell_variable):
        return False
    if re.match(r"token(iz|is)|secretar", name, re.IGNORECASE):
        return False
    if re.fullmatch(r"passw(or)?d|secret(_?key)?", name, re.IGNORECASE):
        return not re.search(
            r"passw|secret|^(string|required|optional|inherit)$", value, re.IGNORECASE
        ) or not _WORDS.fullmatch(value)
    return len(value) >= 12 and not _WORDS.fullmatch(value)
