"""`{{…}}` templates. Values are filled in once, and never read as template text."""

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

    def uses(self, name: str) -> bool:
        return any(root == name for part in self.selectors for root, _ in part.reads)

    def fill(self, scope: Json, write: Callable[[Json], str] = as_text) -> str:
        return "".join(part if isinstance(part, str) else write(part.value(scope)) for part in self.parts)

    def split_before(self, name: str) -> tuple["Template", "Template"]:
        """The paragraphs before the first use of `name`, which all of a map's children share, and the rest."""
        shared: tuple[str | Selector, ...] = ()
        own = self.parts
        for index, part in enumerate(self.parts):
            if not isinstance(part, str) and Template((part,)).uses(name):
                return Template(shared), Template(own)
            if isinstance(part, str) and "\n\n" in part:
                before, _, after = part.rpartition("\n\n")
                shared, own = (*self.parts[:index], before), (after, *self.parts[index + 1 :])
        return self, Template(())


@lru_cache(maxsize=32_768)
def template(text: str) -> Template:
    """Raises ValueError for a placeholder with bad syntax."""
    chunks = PLACEHOLDER.split(text)
    return Template(
        tuple(
            _selector(chunk.strip()) if index % 2 else chunk.replace("\\{{", "{{") for index, chunk in enumerate(chunks)
        )
    )


def filled(value: Json, scope: Json) -> Json:
    """Any value with its texts filled in. A text that is one placeholder gives that value, of whatever type."""
    if isinstance(value, dict):
        return {key: filled(inner, scope) for key, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, scope) for inner in value]
    if not isinstance(value, str):
        return value
    return template(value).selectors[0].value(scope) if PLACEHOLDER.fullmatch(value) else template(value).fill(scope)


def _selector(expression: str) -> Selector:
    """Placeholders may leave out the `$.`, and may put a kebab-case id after a dot."""
    path = expression if expression.startswith("$") else f"$.{expression}"
    query = selector(_DOTTED_NAME.sub(lambda step: step[1] or f"['{step[2]}']", path)).query
    return Selector(f"{{{{{expression}}}}}", query)
