"""Decides which names suggest a secret, and which values could be the secret itself."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

MASK = "[masked]"


class Strength(IntEnum):
    """How strongly a name suggests a secret. The stronger it is, the less the value has to look like one."""

    NONE = 0
    HINT = 1
    """Only a random value is a secret: `maps_key`."""
    KEY = 2
    """A long value that is not made of words is a secret: `api_key`."""
    PASSWORD = 3
    """Any value is a secret, unless it is a name or a message: `db_password`."""


class Binding(NamedTuple):
    """A literal value, as offsets in a text, and the name that it is assigned to."""

    start: int
    end: int
    name: str
    limit: Strength = Strength.PASSWORD
    """The highest strength that counts. It is lower for an indirect assignment, as through an unknown function."""
    whole: str = ""
    """The full value, if this literal is one of several that are joined."""

    @property
    def strength(self) -> Strength:
        return min(strength_of(self.name), self.limit)


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VOWEL = re.compile(r"(?i)[aeiouy]")
_UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|q[^ul]|j[^aeious]|[^aeiounrtyl]z|[^aeiouny]x|[vw][bcfgkpqvx]")
_SPELLED_OUT = re.compile(
    r"([A-Z]+_)+[A-Z]+|([a-z]+[_.])+[a-z]+|[a-z]*([A-Z][a-z]{2,}|(I[nsfd]|To|O[fnr]|A[st]|By)(?![a-z]))+"
)
_LONG_RUN, _ALPHANUMERIC = re.compile(r"[!-~]{16,}"), re.compile(r"[A-Za-z\d]{6,}")
_SEGMENT = re.compile(rf"{_WORD.pattern}|\d+")
LOGS_IN = re.compile(r"(?i)(login|auth|authenticate|credentials?|getConnection)\($")
"""Matches the start of a call whose last argument is a password."""
_STEMS = (b"secret", b"pass", b"pw", b"psk", b"token", b"key", b"auth", b"credential", b"salt", b"login", b"getconn")
_PASS_AS_A_WORD = re.compile(rb"pass\b(?<![^\s:]pass)(?![ \t]*[=:|?])")
"""Matches Python's `pass` statement and the English verb, which are too common to parse a file for."""
_NAME_END = re.compile(r"[\w-]{0,40}", re.ASCII)

_PASSWORD = re.compile(r"(passw(or)?d|passphrase|passcode|pwd|secret(key)?)s?$|^(db)?pass$|^pw$|^psk$")
_KEY = re.compile(r"(token|(api|access|account|private|app|auth)key)s?$")
_KINDS_OF_KEY = frozenset(
    """
    api access account private encryption signing master auth license client app service secret hmac jwt aes crypto
    shared subscription admin
    """.split()
)
_DESCRIBES = frozenset(
    """
    file filename path dir url uri endpoint name type kind ttl hasher field header env var regex pattern id ref label
    message msg text title error hint prompt placeholder description help prefix suffix format algorithm length
    policy class selector column param arn route template provider version option
    email username integrity
    """.split()
)
_QUALIFIES = frozenset("value val str string bytes b hex base raw plain default prod production dev test".split())
_ABOUT = frozenset(
    """
    existing is has use show hide forgot forgotten reset enter invalid wrong incorrect missing change label error err
    msg require pull tls render first second
    """.split()
)
_PUBLIC = frozenset("public pub publishable site cache sort primary foreign partition idempotency".split())

TEMPLATE = re.compile(
    r"\$?\{\{(?:(?!\{\{).){0,500}?\}\}|[{<]%[^%\n]{0,500}%[}>]|[$#]\{[^{}\n]{0,200}\}|\$\([^()\n]{0,200}\)"
)
_REFERENCE = re.compile(
    r"\$\(?[A-Za-z_]+\)?$|\$[A-Z][A-Z_\d]+$|%\w+%$|@[\w.]+@$|__\w+__$|%\(|%env\(|<.*>$|~?\.{0,2}(/[a-z_.-]+)+$"
    r"|.*(://|\[masked\])"
)
_INTERPOLATION = re.compile(r"\{\w*\}|\{ ?[a-z_][\w.]*[ !:\[(}]|\$\{|#\{\w|\$\([\w.]+[ )]|\\\([\w.]+\)|\{\{|<%[= ]")
_NAME = re.compile(r"[a-z_.:/-]+|[A-Z_-]+|[a-z]*([A-Z][a-z]+[_.-]?)+")
_KEYWORD = re.compile(
    r"(?i)string|required|optional|inherit|nullable|hidden|boolean|object|function|number|undefined|true|false|null"
    r"|none|\W+|\d+(\.\d+){2,}|utf-?\d+|ascii|latin-?1|base64"
)
_REGEX = re.compile(r"\\[dws]|\(\?|\[[^\]]*\w-\w")
_SENTENCE = re.compile(r"(?i)\b(is|are|be|must|the|your|an?|to|not|at|of|for|please|enter|cannot)\b|[.:?…] ?$")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def share_of_words(text: str) -> float:
    """Returns the fraction of a text's letters and digits that are in pronounceable words."""
    words = (word for word in _WORD.findall(text) if len(word) > 2 and len(_VOWEL.findall(word)) * 6 >= len(word))
    spoken = sum(len(word) for word in words if not _UNPRONOUNCEABLE.search(word))
    return spoken / max(sum(map(str.isalnum, text)), 1)


def is_random(text: str) -> bool:
    """Says whether a text has a long run of characters that look randomly generated."""
    return len(text) >= 16 and any(map(_is_random_run, _LONG_RUN.findall(text, 0, 2_000)))


def _is_random_run(run: str) -> bool:
    if _SPELLED_OUT.fullmatch(run) or len(set(run)) <= 8 or not (parts := _ALPHANUMERIC.findall(run)):
        return False
    # In a random text, a change between small letters, capitals and digits comes every two or three characters.
    longest = max(parts, key=len)
    changes_often = len(longest) >= 24 and len(_SEGMENT.findall(longest)) * 3 > len(longest)
    has_scattered_digits = len(re.findall(r"[A-Za-z]\d+[A-Za-z]", longest)) >= 3
    return changes_often or has_scattered_digits or share_of_words(run) < 0.5


@lru_cache(maxsize=20_000)
def strength_of(name: str) -> Strength:
    words = words_of(name)
    while len(words) > 1 and words[-1] in _QUALIFIES:
        words.pop()
    if not words or describes(words[-1]):
        return Strength.NONE
    if _PASSWORD.search(words[-1]) or words[-2:] == ["secret", "key"]:
        is_about_one = words[-1].endswith("secrets") or not _ABOUT.isdisjoint(words)
        return Strength.KEY if is_about_one else Strength.PASSWORD
    is_key = words[-1] in ("key", "keys") and len(words) > 1
    if (is_key and words[-2] in _KINDS_OF_KEY) or any(map(_names_a_secret, words)):
        return Strength.KEY
    is_hint = is_key or words[-1] in ("auth", "authorization", "credential", "credentials", "salt")
    return Strength.HINT if is_hint and _PUBLIC.isdisjoint(words) else Strength.NONE


def describes(name: str) -> bool:
    """Says whether a name ends in a word such as `file` or `label`, whose value is about a secret and is not one."""
    return any(word in _DESCRIBES or word.removesuffix("s") in _DESCRIBES for word in words_of(name)[-1:])


def ends_in_a_secret(name: str) -> bool:
    """Says whether a name is a secret's, as `github_token` is, and not only about one, as `token_issuer` is."""
    words = [word for word in words_of(name) if word not in _QUALIFIES] or [""]
    return words[-1] in ("key", "auth") or bool(_KEY.search(words[-1]) or _PASSWORD.search(words[-1]))


def _names_a_secret(word: str) -> bool:
    return bool(_KEY.search(word) or (len(word) > 4 and _PASSWORD.search(word)))


def secret_names(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and the end of each word that could be a secret's name, in no order."""
    # Latin-1 keeps one byte for each character, so offsets stay valid, and lowercasing bytes is much faster.
    lowered, seen = text.encode("latin-1", "replace").lower(), set()
    for stem in _STEMS:
        at = lowered.find(stem)
        while at >= 0:
            if _PASS_AS_A_WORD.match(lowered, at):
                at = lowered.find(stem, at + 1)
                continue
            before, after = _NAME_END.match(text[max(at - 40, 0) : at][::-1]), _NAME_END.match(text, at)
            assert before and after
            start, end = at - before.end(), after.end()
            if text[start - 1 : start] == "." and stem == b"key":  # As in `api.key`
                start -= len(re.split(r"\W", text[max(start - 20, 0) : start - 1])[-1]) + 1
            if end not in seen and (strength_of(text[start:end]) or LOGS_IN.search(text, start, end + 1)):
                seen.add(end)
                yield start, end
            at = lowered.find(stem, end)


def is_reference(value: str) -> bool:
    """Says whether a value only says where the secret comes from: a variable, a template, a path or an address."""
    if _INTERPOLATION.search(value) and not re.search(r"[\n/]", value):
        return not any(map(is_random, re.findall(r"[A-Za-z\d]{20,}", value)))
    return bool(_REFERENCE.match(value[:500]) or _INTERPOLATION.search(value))


def is_prose_value(value: str) -> bool:
    return " " in value.strip() and not is_random(value) and (share_of_words(value) > 0.6 or not value.isascii())


def is_sentence(prose: str) -> bool:
    """Says whether prose is a sentence, such as a message, and not just a list of words, such as a passphrase."""
    return bool(_SENTENCE.search(prose))


def could_be_secret(value: str, strength: Strength) -> bool:
    """Says whether a literal under a name of this strength is the secret, and not a name, a label or a message."""
    if not strength or len(value) < 4 or is_reference(value) or _KEYWORD.fullmatch(value):
        return False
    if strength == Strength.PASSWORD:
        return is_random(value) or not _is_about_a_password(value)
    if strength == Strength.HINT:
        return bool(re.search(r"[A-Za-z\d]{12}", value)) and is_random(value) and not _REGEX.search(value)
    if len(value) < 12 or _REGEX.search(value):
        return False
    if is_random(value) or re.search(r"\s", value):
        return is_random(value)
    is_one_long_word = len(value) >= 20 and value.isalpha() and (value.islower() or value.isupper())
    is_a_name = _NAME.fullmatch(value) or re.fullmatch(r"([A-Za-z]+\d?[_.:/-])+[A-Za-z]+\d?", value)
    return is_one_long_word or not is_a_name


def _is_about_a_password(value: str) -> bool:
    words = words_of(value)
    names_one = any(re.fullmatch(r"passw(or)?ds?|passphrase|secrets?", word) for word in words)
    if is_prose_value(value):
        return names_one or is_sentence(value)
    return names_one and bool(_NAME.fullmatch(value.rstrip(":"))) and {"super", "my", "very"}.isdisjoint(words)
