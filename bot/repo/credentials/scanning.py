"""Finds the secrets in a file that are worth reporting, and tells those that are sure from those that are likely."""

import re
import string
import zlib
from base64 import b64decode
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bot.repo.credentials.files import is_example, is_sensitive_file, is_translation
from bot.repo.credentials.named import values_in_file
from bot.repo.credentials.patterns import URL_PASSWORD
from bot.repo.credentials.tokens import PRIVATE_KEY, Token, tokens_in
from bot.repo.credentials.values import Binding, Strength, is_prose_value, is_random, is_reference, words_of
from bot.repo.languages import is_prose, is_test

_WINDOW_CHARS, _OVERLAP_CHARS = 4_000_000, 25_000
_LONGEST_VALUE = 300
_ILLUSTRATES = re.compile(
    r"(?i)(^|/)(docs?|examples?|demos?|samples?|e2e|evals?|_*(fixtures?|mocks?|snapshots)_*|test[-_]?data)/"
    r"|(^|/)ci/[^/]*values\.ya?ml$"  # Helm's tests of a chart
)
_PRODUCTION = re.compile(r"(?i)(^|[/._-])(prod|production|prd|live|staging)([/._-]|$)")
_DEVELOPMENT = re.compile(r"(?i)(^|[/._-])(dev|development|devcontainer|test|testing|ci|e2e|demo|docker)([/._-]|$)")
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|your|xxxxx|redact|placeholder|change.?(me|it|this)|replace|insert|insecure"
    r"|not.?(a.?)?(real|secret)|\*\*\*|\.\.\.|…|(?-i:[Tt]est|TEST|TODO)"
)
_ENCRYPTED = re.compile(
    r"(?i)ENC[(\[]|\{cipher\}|encrypted:|\$ANSIBLE_VAULT|vault:|arn:|\$(2[aby]?|argon2\w*|\d)\$|pbkdf2"
)
_SHIPPED = re.compile(r"(?i)public|publishable|^(vite|react_app|vue_app|gatsby)_")
_DEFAULT_WORDS = frozenset(
    """
    password passwd pass pwd pw secret token key api here my the a db database user admin root guest app local localhost
    dev development default postgres postgresql mysql mariadb redis mongo rabbitmq minio minioadmin elastic foo bar baz
    empty none unset tbd set me in env x
    """.split()
)
_LOCAL_HOST = re.compile(
    r"@(tcp\()?(localhost|127\.|0\.0\.0\.0|\[::1\]|[\w.-]*(example|\.local\b|\.test\b|docker)|[\w-]+(?![\w.-]))"
)
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


class Secret(NamedTuple):
    line: int
    value: str
    kind: str
    is_sure: bool

    def __repr__(self) -> str:
        return f"Secret({self.kind} on line {self.line})"


def secrets_in(path: str, content: bytes) -> Iterator[Secret]:
    """Gives each secret of a file, in order. A large file is read in windows that overlap."""
    text = content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
    is_binary, line = "\0" in text, 1
    if is_binary and text.count("\0") * 3 > len(text):
        text = text.replace("\0", "")  # Wide characters with no byte order mark
    for start in range(0, len(text), _WINDOW_CHARS):
        offset, done = max(start - _OVERLAP_CHARS, 0), start
        window = text[offset : start + _WINDOW_CHARS + _OVERLAP_CHARS]
        for at, value, kind, is_sure in sorted(_judged(path, window, is_binary)):
            if start <= offset + at < start + _WINDOW_CHARS:
                line, done = line + text.count("\n", done, offset + at), offset + at
                yield Secret(line, value, kind, is_sure)
        line += text.count("\n", done, start + _WINDOW_CHARS)


def _judged(path: str, text: str, is_binary: bool) -> Iterator[tuple[int, str, str, bool]]:
    illustrates = is_test(path) or is_prose(path) or bool(_ILLUSTRATES.search(path))
    inside_a_token, named = bytearray(len(text)), dict[int, tuple[int, str, str, bool]]()
    for token in tokens_in(text, is_binary=is_binary):
        inside_a_token[token.start : token.end] = b"\1" * (token.end - token.start)
        if (has_checksum := _has_valid_checksum(token.value)) or not _is_made_up_token(token):
            is_in_a_link = re.search(r"(Credential|AccessKeyId)=$", text[max(token.start - 12, 0) : token.start])
            is_sure = has_checksum or (token.grants_access and not illustrates and not is_in_a_link)
            yield token.start, token.value, token.kind, is_sure
    if is_binary or illustrates or is_example(path) or is_translation(path):
        return
    for found in values_in_file(path, text):
        value = found.whole or text[found.start : found.end]
        if found.name and not any(inside_a_token[found.start : found.end]) and _could_be_real(found, value):
            is_sure = _is_sure(path, text, found, value)
            if is_sure or _is_likely(path, found, value):
                kind = "a password" if found.strength == Strength.PASSWORD else "a key or a token"
                named[found.start] = max(
                    (found.start, value, kind, is_sure), named.get(found.start, (0, "", "", False))
                )
    yield from named.values()


def _has_valid_checksum(token: str) -> bool:
    """GitHub's and npm's tokens end in a CRC32 of their random part, which a made-up one does not."""
    if not re.fullmatch(r"(gh[pousr]|npm)_[A-Za-z\d]{36}", token) or len(set(token)) < 15:
        return False
    written = sum(_BASE62.index(digit) * 62**place for place, digit in enumerate(reversed(token[-6:])))
    return written == zlib.crc32(token[4:-6].encode())


def _is_made_up_token(token: Token) -> bool:
    if token.kind == PRIVATE_KEY:
        return len(set(token.value)) < 20
    body = token.value[:60].replace("_test_", "_", 1)
    return bool(_MADE_UP.search(body)) or "EXAMPLE" in token.value or len(set(_without_sequences(token.value)[4:])) < 9


def _without_sequences(value: str) -> str:
    """Takes out each run such as `abcd`, `1234` or `0000`."""
    steps = "".join(
        "+" if 0 <= ord(b) - ord(a) <= 1 else " " for a, b in zip(value.lower(), value.lower()[1:], strict=False)
    )
    for run in reversed(list(re.finditer(r"\+{3,}", steps))):
        value = value[: run.start()] + value[run.end() + 1 :]
    return value


def _could_be_real(found: Binding, value: str) -> bool:
    """Rules out placeholders, well-known defaults, encrypted values and keys that are meant to be shipped."""
    if len(value) > _LONGEST_VALUE or "\n" in value or is_reference(value) or _SHIPPED.search(found.name):
        return False
    with suppress(ValueError):  # As in a Kubernetes Secret
        value = decoded if (decoded := b64decode(value, validate=True).decode("ascii").strip()).isprintable() else value
    if _MADE_UP.search(value) or _ENCRYPTED.match(value) or len(set(_without_sequences(value))) < 4:
        return False
    is_default = _DEFAULT_WORDS.issuperset(words_of(value.replace("0", "o").replace("@", "a")))
    return len(re.findall(r"\d", value)) > 6 or not is_default


def _is_sure(path: str, text: str, found: Binding, value: str) -> bool:
    """Tells whether a named value is beyond doubt a secret in use, by the file that it is in and by its form."""
    if _DEVELOPMENT.search(path) or (found.strength == Strength.HINT and not found.name.endswith("_auth")):
        return False
    is_production, is_sensitive = bool(_PRODUCTION.search(path)), is_sensitive_file(path)
    if is_sensitive and is_production:
        return not is_prose_value(value) or value.islower()
    if found.name == URL_PASSWORD:
        is_deployed = is_production or is_sensitive
        return not _LOCAL_HOST.match(text, found.end) and (is_random(value) or (is_deployed and _is_strong(value)))
    return _is_strong(value) and (
        is_sensitive or (is_production and found.strength == Strength.PASSWORD and is_random(value))
    )


def _is_likely(path: str, found: Binding, value: str) -> bool:
    if found.strength == Strength.HINT and not is_sensitive_file(path):
        return False
    if re.search(r"(?i)[._-](test|ci)\b|/ci\b", path):
        return False
    return is_random(value) or (_is_strong(value) and bool(is_sensitive_file(path) or _PRODUCTION.search(path)))


def _is_strong(value: str) -> bool:
    """Tells whether someone took care to make a value hard to guess, as nobody does for a local default."""
    classes = sum(bool(re.search(each, value)) for each in ("[a-z]", "[A-Z]", r"\d", r"[^\w\s.:/-]"))
    return is_random(value) or (" " not in value and len(value) >= (8 if classes > 2 else 12) and classes >= 2)
