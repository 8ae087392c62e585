import pytest

from tests.support.app import postgres, require_postgres


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, monkeypatch):
    """Runs a test on each kind of database."""
    if request.param == "sqlite":
        yield None
        return
    require_postgres()
    with postgres() as cluster:
        monkeypatch.setenv("DAGFLOW_DATABASE_URL", cluster.url)
        yield cluster.url
