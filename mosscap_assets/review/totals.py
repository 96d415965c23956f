"""The totals of a project, for the end of a run and the review page."""

from dataclasses import dataclass

import duckdb

TOTALS = """
SELECT (SELECT count(*) FROM stored_raw_audio),
       (SELECT coalesce(sum(duration_s), 0) FROM stored_raw_audio),
       (SELECT count(*) FROM captions),
       count(DISTINCT clip_id),
       (SELECT coalesce(sum(tokens), 0) / 12.5 FROM clips SEMI JOIN training_prompts USING (clip_id)),
       count(*)
FROM training_prompts
"""


@dataclass(frozen=True)
class Totals:
    inputs: int
    seconds_in: float
    sentences_kept: int
    clips: int
    seconds_kept: float
    rows: int


def totals(connection: duckdb.DuckDBPyConnection) -> Totals:
    return Totals(*connection.sql(TOTALS).fetchall()[0])
