-- What the views read a project's store with. store_folder() and has_older_parts() are defined before.
-- A stored row is current when the stage's index names both its key and its part.

CREATE OR REPLACE MACRO current_files(name) AS TABLE
FROM read_parquet(store_folder() || '/current/' || name || '/*.parquet', hive_partitioning = false);

CREATE OR REPLACE MACRO current_rows(stage) AS TABLE
SELECT * EXCLUDE (key, part, "position")
FROM read_parquet(
    store_folder() || '/parts/' || stage || '/*.parquet', hive_partitioning = false, union_by_name = has_older_parts()
)
SEMI JOIN current_files(stage) USING (key, part)
WHERE "position" IS NOT NULL;
