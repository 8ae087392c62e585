import pytest

from tests.support.ways_in import way_in


@pytest.fixture(params=["command", "action"])
def way(request, repo, model, tmp_path):
    """Locally and on a pull request, which must behave alike."""
    with way_in(request.param, repo, tmp_path) as chosen:
        yield chosen
