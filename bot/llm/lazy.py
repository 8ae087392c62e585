"""Loads only those parts of the SDK that are used.

`import anthropic` builds the types of every API that it has: nearly 4,000 modules, for over a second and 50 MB. Its
packages do little but re-export names, so here each name is imported when it is first asked for. A name that cannot be
found in that way runs the package's real `__init__`, so a newer SDK can be slower but not wrong.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from threading import get_ident
from types import ModuleType

_PACKAGES = re.compile(r"anthropic(\.(types|resources)(\..+)?)?")
_RE_EXPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|[\w, ]+)$", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")
_INERT = re.compile(r"^(#.*|from __future__ .*|__all__ = \[[^\]]*\])?$", re.MULTILINE)


def load_sdk_lazily() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _PACKAGES.fullmatch(name) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source, folder = Path(self.path).read_text(encoding="utf-8"), Path(self.path).parent
        # The outermost package also sets up the SDK's debug log, which dagflow does without.
        if "." in self.name and _INERT.sub("", _RE_EXPORT.sub("", source)).strip():
            return super().exec_module(module)
        homes = {
            alias or name: (home, name)
            for home, names in _RE_EXPORT.findall(source)
            for name, alias in _NAME.findall(names)
        }
        ran_it_all: set[int] = set()

        def find(name: str) -> object:
            if name in homes:
                home, original = homes[name]
                return getattr(import_module(home, self.name), original)
            if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
                return import_module(f".{name}", self.name)
            if (name.startswith("__") and name != "__all__") or get_ident() in ran_it_all:
                raise AttributeError(name)
            ran_it_all.add(get_ident())  # Each thread for itself: waiting for another could deadlock with its imports.
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        return vars(module).update(__getattr__=find)
