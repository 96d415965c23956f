"""The totals of a project, for the end of a run and the review page."""

from dataclasses import dataclass

import duckdb

from mosscap_assets.captioning.corrections import Correction, Resolution, resolve

TOTALS = """
SELECT (SELECT count(*) FROM stored_raw_audio),
       (SELECT coalesce(sum(duration_s), 0) FROM stored_raw_audio),
       (SELECT count(*) FROM captions),
       count(DISTINCT clip_id), coalesce(sum(frames) FILTER (variant = 0), 0) / 12.5, count(*)
FROM stored_training_prompts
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


def resolved(connection: duckdb.DuckDBPyConnection, corrections: list[Correction]) -> Resolution:
    """Where the corrections fall among the stored sentences."""
    if not corrections:
        return Resolution([], [], {})
    query = "FROM stored_alignments WHERE sentence_id IS NOT NULL AND recording_id IN (SELECT unnest(?))"
    return resolve(connection.sql(query, params=[[c.recording_id for c in corrections]]).pl(), corrections)


def hours(seconds: float) -> str:
    return f"{seconds / 3600:,.2f} h" + (f" ({seconds / 60:.1f} min)" if seconds < 3600 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
