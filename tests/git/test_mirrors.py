"""The App's bare clones take nothing from the machine's git settings."""

from bot.git.mirrors import Mirrors


def test_a_mirror_gets_no_hooks_from_a_template(home, tmp_path, monkeypatch):
    (tmp_path / "template/hooks").mkdir(parents=True)
    (tmp_path / "template/hooks/reference-transaction").touch()
    monkeypatch.setenv("GIT_TEMPLATE_DIR", str(tmp_path / "template"))

    with Mirrors(home).use("http://127.0.0.1:9/acme/shop") as git:
        assert (git.git_dir / "HEAD").exists()
        assert not (git.git_dir / "hooks").exists()
