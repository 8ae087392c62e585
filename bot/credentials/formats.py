"""Extracts the keys and values of data files: YAML, XML, and formats that have one setting on each line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers import expat

import yaml

from bot.credentials.values import TEMPLATE, Binding, Strength, describes, strength_of

_NAMING_KEYS, _VALUE_KEYS = ("name", "key"), ("value", "default", "string")
_SETTING = re.compile(
    r"""(?mx) ^[ \t]*(?:[#;][ \t]*)?(?:-[ \t]+|export[ \t]+)?
    ["']?(?P<name>(?://\S*:|@[\w-]+:)?[\w.\[\]-]+|(?<=["'])[^"'\n]+(?=["']))["']?[ \t]*[=:][ \t]*
    (?: (?P<quote>"{3}|'{3}|["'])(?P<quoted>(?:\\.|[^\\]){0,5000}?)(?P=quote)
      | (?P<block>[|>][+-]?\r?\n(?P<indent>[ \t]+).*(?:\n(?P=indent).*)*)
      | (?P<bare>(?:\\\r?\n|[^\s]|[ \t]+(?![ \t#]))*) )"""
)
_NETRC = re.compile(r"\b(password)\s+(\S+)")
_PGPASS = re.compile(r"(?m)^(?!#)(?:[^:\n]*:){4}(\S+)")
_SCALAR = re.compile(r"""(?s)(?:[&!]\S*\s+)*(?:[|>][^\n]*\n\s*+(.*\S|)\s*|"(.*)"|'(.*)'|(.*))""")
_ATTRIBUTE = re.compile(r"""\s+([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_DEEPEST = 100


def settings_in(text: str) -> Iterator[Binding]:
    """Reads env files, properties, INI and TOML. A setting that is commented out counts too."""
    for found in _SETTING.finditer(text):
        if found["block"]:
            yield Binding(found.end("indent"), found.end(), found["name"])
        elif found["quote"]:
            yield Binding(*found.span("quoted"), found["name"])
        elif found["bare"].startswith(("[", "{")) and not TEMPLATE.match(found["bare"]):
            yield from _quoted_items(text, found.start("bare"), found["name"])
        else:
            yield Binding(found.start("bare"), found.start("bare") + len(found["bare"].rstrip()), found["name"])


def _quoted_items(text: str, at: int, name: str) -> Iterator[Binding]:
    """Reads the strings of an array or an inline table of TOML."""
    item = re.compile(r"""[\s,\[{]*(?:([\w-]+)\s*[=:]\s*)?(?:"([^"\n]*)"|'([^'\n]*)'|[\w.]+(?=\s*,))""")
    while found := item.match(text, at):
        if found.lastindex in (2, 3):
            yield Binding(*found.span(found.lastindex), found[1] or name)
        at = found.end()


def positional_passwords(file_name: str, text: str) -> Iterator[Binding]:
    """Reads the files in which a password is known by its position, such as `.netrc`."""
    if file_name.endswith("netrc"):
        yield from (Binding(*found.span(2), "password") for found in _NETRC.finditer(text))
    elif file_name == ".pgpass":
        yield from (Binding(*found.span(1), "password") for found in _PGPASS.finditer(text))
    elif file_name.endswith(".key") and "pub" not in file_name and (found := re.fullmatch(r"\s*(\S+)\s*", text)):
        yield Binding(*found.span(1), "private_key")


@dataclass
class _Collection:
    """A YAML mapping or sequence, or an XML element, that is being read."""

    name: str
    is_mapping: bool = True
    key: str | None = None
    """The key whose value comes next."""
    values: list[Binding] = field(default_factory=list)

    def named(self, text: str) -> Iterator[Binding]:
        """Yields its values. One whose key is `value` is named by a `name` entry next to it, or by the collection."""
        owner = next((text[value.start : value.end] for value in self.values if value.name in _NAMING_KEYS), self.name)
        for value in self.values:
            if value.name in _NAMING_KEYS:
                owner = text[value.start : value.end]
            if value.name in _VALUE_KEYS and strength_of(owner):
                yield value._replace(name=owner)
            elif re.search(r"(?i)(passwords|keys|tokens|secrets)$", self.name) and _is_unnamed(value):
                yield value._replace(name=self.name, limit=Strength.KEY)
            else:
                yield value


def _is_unnamed(found: Binding) -> bool:
    return not (strength_of(found.name) or describes(found.name) or found.name in _NAMING_KEYS)


def yaml_values(text: str) -> list[Binding]:
    """Reads YAML, in which there may be template expressions. What cannot be parsed is read line by line."""
    blanked = re.sub(r"(?m)^[ \t]*(\{\{.*\}\}|\{%.*%\})(?=[ \t\r]*$)", lambda found: " " * len(found[0]), text)
    blanked = TEMPLATE.sub(lambda found: "x" * len(found[0]), re.sub(r"[^\t\n\r -~]", "x", blanked))
    try:
        return list(_scalars(text, yaml.parse(blanked, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))
    except yaml.YAMLError:
        return list(settings_in(text))


def _scalars(text: str, events: Iterator[yaml.Event]) -> Iterator[Binding]:
    inside = [_Collection("", is_mapping=False)]
    for event in events:
        parent = inside[-1]
        if isinstance(event, yaml.CollectionEndEvent | yaml.StreamEndEvent):
            yield from inside.pop().named(text)
        elif isinstance(event, yaml.NodeEvent):
            is_key = parent.is_mapping and parent.key is None
            name = (parent.key or "") if parent.is_mapping else parent.name
            parent.key = getattr(event, "value", "") if is_key else None
            if isinstance(event, yaml.CollectionStartEvent):
                inside.append(_Collection(name, isinstance(event, yaml.MappingStartEvent)))
                if len(inside) > _DEEPEST:
                    raise yaml.YAMLError("nested too deeply")
            elif not is_key and event.start_mark and event.end_mark:
                scalar = _SCALAR.fullmatch(text, event.start_mark.index, event.end_mark.index)
                assert scalar and scalar.lastindex
                limit = Strength.PASSWORD if parent.is_mapping else Strength.KEY
                if isinstance(event, yaml.AliasEvent):
                    name = "alias"  # It only refers to a value that is defined elsewhere.
                parent.values.append(Binding(*scalar.span(scalar.lastindex), name, limit))


def xml_values(text: str) -> list[Binding]:
    """Reads the attributes and the text of XML elements, as far as the document is well formed."""
    parser, inside, found = expat.ParserCreate("ascii"), [_Collection("")], list[Binding]()
    content = re.compile(r"\s*/?>\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<]*[^<\s]))")

    def start(tag: str, _: object) -> None:
        element, at = _Collection(tag), parser.CurrentByteIndex + len(tag) + 1
        while attribute := _ATTRIBUTE.match(text, at):
            element.values.append(Binding(*attribute.span(attribute.lastindex or 0), attribute[1].rpartition(":")[2]))
            at = attribute.end()
        names = (text[value.start : value.end] for value in element.values if value.name in _NAMING_KEYS)
        element.name = next(filter(strength_of, names), tag)
        if inner := content.match(text, at):
            inside[-1].values.append(Binding(*inner.span(inner.lastindex or 0), element.name))
        inside.append(element)

    def refuse(*_: object) -> None:
        raise expat.ExpatError("entities are not expanded")

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    parser.EndElementHandler = lambda _: found.extend(inside.pop().named(text))
    with suppress(expat.ExpatError):
        parser.Parse(text.encode("ascii", "replace"), True)
    return [*found, *(value for element in inside for value in element.named(text))]
