"""Reads the git attributes that one commit sets, ignoring the user's own attribute files."""

import os
import re
import tempfile
from collections.abc import Sequence

from bot.git.tree import Tree

_MEANINGS = {b"set": True, b"true": True, b"unset": False, b"false": False}


def attributes_of(tree: Tree, paths: Sequence[str], names: Sequence[str]) -> dict[tuple[str, str], bool]:
    """Returns the attributes that are set or unset, keyed by path and attribute name."""
    files = [file for path, file in tree.entries.items() if f"/{path}".endswith("/.gitattributes") and file.is_file]
    contents = [tree.content(file) for file in files]  # In a partial clone this also fetches them.
    if not paths or not any(name.encode() in content for content in contents for name in names):
        return {}
    git = tree.git
    # git before 2.40 has no --source. A temporary git folder has no info/attributes, and its index is ours to fill.
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_DIR": folder, "GIT_ATTR_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        hashing = "sha1" if len(files[0].sha) == 40 else "sha256"
        git.run("init", "--bare", f"--object-format={hashing}", env=env)
        env["GIT_INDEX_FILE"] = f"{folder}/index"
        listing = (b"100644 %s\t%s" % (file.sha.encode(), _raw(file.path)) for file in files)
        git.records("update-index", "-z", "--index-info", feed=listing, env=env)
        settings = ("-c", f"core.attributesFile={os.devnull}", "-c", "core.ignoreCase=false")
        command = ("check-attr", "--cached", "-z", "--stdin", *names)
        values = git.records(*settings, *command, feed=map(_raw, paths), env=env)
    questions = ((path, name) for path in paths for name in names)
    return {key: _MEANINGS[value] for key, value in zip(questions, values[2::3], strict=True) if value in _MEANINGS}


def _raw(path: str) -> bytes:
    """Converts a path back to git's bytes. It is the reverse of `path_name`."""
    return re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), path.encode())
