import pytest

from bot.credentials import Masker
from bot.git.repository import Git
from bot.git.tree import Tree
from bot.review.rules import Rulebook


@pytest.fixture
def rulebook(repo, tmp_path):
    """Commits files and symbolic links, and gives the rules for a change to the `changed` paths."""

    def read(files, changed=("calc.py",), links=None, configured=()):
        for name, target in (links or {}).items():
            (repo.root / name).parent.mkdir(parents=True, exist_ok=True)
            (repo.root / name).symlink_to(target)
        tree = Tree(Git(repo.root, tmp_path / "objects"), repo.commit(files), Masker())
        return Rulebook(tree, changed, configured)

    return read
