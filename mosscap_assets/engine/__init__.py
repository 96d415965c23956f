"""Result keys, plans, shards and views for any list of stages. It names no stage and imports no Dagster."""
