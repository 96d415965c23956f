"""Keys, plans, runs, views and Dagster assets for any list of declarations. It names no stage."""
