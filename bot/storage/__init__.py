"""The database under `DAGFLOW_HOME` or in Postgres."""
