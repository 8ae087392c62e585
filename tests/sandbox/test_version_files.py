"""A package whose install wrote a `_version.py` can be imported in the sandbox."""

import pytest

from tests.support.projects import PROOF, find_prove_and_fix


@pytest.mark.parametrize("is_a_link", [False, True])
def test_the_version_file_is_copied_unless_it_is_a_link(project, dagflow, model, tmp_path, is_a_link):
    project.on_main({".gitignore": "_version.py\n", "shop/__init__.py": "from shop._version import version\n"})
    file = project.root / "shop/_version.py"
    if is_a_link:
        file.symlink_to(tmp_path / "elsewhere.py")
    file.write_text("version = '1.0'\n")
    find_prove_and_fix(model, PROOF | {"content": f"import shop\n{PROOF['content']}"})

    assert ("reproduced" in dagflow.review().json["verified"][0]["verification"]) != is_a_link
