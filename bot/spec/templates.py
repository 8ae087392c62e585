"""Parses and fills `{{…}}` templates. A value is filled in once, and is never parsed as a template itself."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from bot.data import Json, as_text
from bot.spec.selectors import Selector, selector

PLACEHOLDER = re.compile(r"(?<!\\)\{\{([^{}]*)\}\}")
_DOTTED_NAME = re.compile(r"(\[[^\]]*\])|\.([\w-]+)")


@dataclass(frozen=True)
class Template:
    parts: tuple[str | Selector, ...]

    @property
    def selectors(self) -> list[Selector]:
        return [part for part in self.parts if isinstance(part, Selector)]

    def fill(self, scope: Json, write: Callable[[Json], str] = as_text) -> str:
        return "".join(part if isinstance(part, str) else write(part.value(scope)) for part in self.parts)

    def split_before(self, name: str) -> tuple["Template", "Template"]:
        """Splits before the paragraph that first uses `name`. All children of a map share the first part."""
        shared: tuple[str | Selector, ...] = ()
        rest = self.parts
        for index, part in enumerate(self.parts):
            if isinstance(part, Selector) and any(root == name for root, _ in part.reads):
                return Template(shared), Template(rest)
            if isinstance(part, str) and "\n\n" in part:
                before, _, after = part.rpartition("\n\n")
                shared, rest = (*self.parts[:index], before), (after, *self.parts[index + 1 :])
        return self, Template(())


@lru_cache(maxsize=32_768)
def template(text: str) -> Template:
    """Parses a template. Raises ValueError for a placeholder with bad syntax."""
    parts: list[str | Selector] = []
    for index, chunk in enumerate(PLACEHOLDER.split(text)):  # Text and placeholders alternate.
        parts.append(_selector(chunk.strip()) if index % 2 else chunk.replace("\\{{", "{{"))
    return Template(tuple(parts))


def filled(value: Json, scope: Json) -> Json:
    """Fills in every string in a JSON value. A string that is only one placeholder keeps that value's type."""
    if isinstance(value, dict):
        return {key: filled(inner, scope) for key, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, scope) for inner in value]
    if not isinstance(value, str):
        return value
    return template(value).selectors[0].value(scope) if PLACEHOLDER.fullmatch(value) else template(value).fill(scope)


def _selector(expression: str) -> Selector:
    """Parses a placeholder. Unlike JSONPath, it may leave out `$.` and may have a kebab-case id after a dot."""
    path = expression if expression.startswith("$") else f"$.{expression}"
    query = selector(_DOTTED_NAME.sub(lambda step: step[1] or f"['{step[2]}']", path)).query
    return Selector(f"{{{{{expression}}}}}", query)
