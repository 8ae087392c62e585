from sqlalchemy import select

from bot.config.environment import read_settings
from bot.server.retention import delete_old_data
from bot.storage.database import DatabaseCache, open_store
from bot.storage.tables import EVENTS, MEMORY
from tests.support.nodes import gate


def test_the_app_deletes_its_own_old_runs_and_results_and_not_the_clis(app, database, run, monkeypatch):
    monkeypatch.setenv("DAGFLOW_DATABASE_URL", app.environment.get("DAGFLOW_DATABASE_URL", ""))
    local = run(gate("ok")).json["runId"]
    started = {"seq": 1, "at": 0, "kind": "run.started", "task": "", "data": {"context": {"title": "acme/shop#3"}}}
    with open_store(read_settings()) as store:
        with store.database.begin() as connection:
            connection.execute(EVENTS.insert().values(run="of-the-app", **started))
        for name in ("12/3", "https://example.com/12/3"):
            DatabaseCache(store.database, name).put("key", 1)

        delete_old_data(store.database, days=0)

        with store.database.begin() as connection:
            assert set(connection.scalars(select(EVENTS.c.run))) == {local}
            assert set(connection.scalars(select(MEMORY.c.repository))) == {"https://example.com/12/3"}
