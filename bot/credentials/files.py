"""Decides from a file's name whether it contains credentials."""

import re
from functools import lru_cache

from bot.code.languages import is_code, is_prose, is_shell, suffix_of

_ONLY_CREDENTIALS = re.compile(
    r"""(^|/)(
        [._]netrc | \.(pgpass|htpasswd|git-credentials|dockercfg|s3cfg) | id_(rsa|dsa|ecdsa|ed25519) | kubeconfig
        | \.docker/config\.json | \.kube/config | \.(aws|gem|cargo)/credentials
    )$ | \.(pem|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate)$ | ^credentials$""",
    re.VERBOSE,
)
_ENVIRONMENT = re.compile(r"^\.env($|[._-])|\.env$|^\.dev\.vars")
_SENSITIVE = re.compile(
    r"""^(\.envrc|\.npmrc|\.pypirc)$ | \.(key|tfvars|tfvars\.json)$
    | ^(\.?secrets?|credentials|service[-_]account[^.]*|client_secret[^.]*)(\..+)?
      \.(json|ya?ml|toml|ini|properties)$""",
    re.VERBOSE,
)
_EXAMPLE = re.compile(r"[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)(?![a-z])")
_BACKUP = re.compile(r"(\.(bak|old|orig|backup|save)|~)$")
_TRANSLATIONS = re.compile(r"(?i)(^|/)(_?locales?|i18n|l10n|lang|langs|languages|translations?)/|\.i18n\.")


@lru_cache(maxsize=50_000)
def is_credentials_file(path: str) -> bool:
    """Says whether a file is of a kind that contains only credentials. Such a file is never shown."""
    if path.startswith(".github/workflows/"):
        return False
    original = _BACKUP.sub("", path.lower())
    name = original.rpartition("/")[2]
    if _ONLY_CREDENTIALS.search(original):
        return True
    if _ENVIRONMENT.search(name):
        has_another_format = is_code(name) or is_prose(name) or suffix_of(name) in ("json", "yml", "yaml", "toml")
        return not (has_another_format or is_example(name))
    # No program loads a backup copy, so there is nothing in it to review.
    return original != path.lower() and bool(_SENSITIVE.search(name))


def is_sensitive_file(path: str) -> bool:
    """Says whether any value in a file may be a secret, whatever its key is called."""
    name = format_name(path)
    if path.startswith(".github/workflows/") or is_prose(name):
        return False
    if _ENVIRONMENT.search(name) and is_code(name) and not is_shell(name):
        return name.startswith(".env.") and suffix_of(name) == "php"
    return is_credentials_file(path) or bool(_SENSITIVE.search(name) or _ENVIRONMENT.search(name))


def is_private_file(path: str) -> bool:
    """Says whether a file likely has real credentials. No copy of it is stored, and no command can read it."""
    is_source = is_example(path) or is_translation(path) or is_code(path) or "/templates/" in f"/{path}"
    return is_credentials_file(path) or (is_sensitive_file(path) and not is_source)


def is_example(path: str) -> bool:
    return bool(_EXAMPLE.search(path.rpartition("/")[2].lower()))


def is_translation(path: str) -> bool:
    return bool(_TRANSLATIONS.search(path))


def format_name(path: str) -> str:
    """Returns a file's name without the parts that say nothing of its format, such as `.example` and `.bak`."""
    return _EXAMPLE.sub("", _BACKUP.sub("", path.rpartition("/")[2].lower()))
