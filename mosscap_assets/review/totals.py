"""The totals of a project, for the end of a run and the review page."""

from dataclasses import dataclass

import duckdb

from mosscap_assets.captioning.corrections import Corrections, Entry, Resolution, resolve
from mosscap_assets.captioning.speaker_corrections import corrected_voices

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


def resolved(connection: duckdb.DuckDBPyConnection, corrections: Corrections) -> Resolution:
    """Where the corrections fall among the stored sentences. `lost` has the speakers' too."""
    sentences, speakers = corrections.sentences, corrections.speakers
    entries: list[Entry] = [*sentences, *speakers]
    if not entries:
        return Resolution([], [], {})
    query = """
        SELECT recording_id, sentence_id, heard AS text, label AS speaker, start_s, end_s
        FROM sentences WHERE recording_id IN (SELECT unnest(?))
    """
    stored = connection.sql(query, params=[[c.recording_id for c in entries]]).pl()
    query = "SELECT recording_id, speaker FROM raw_audio WHERE speaker IN (SELECT unnest(?::VARCHAR[]))"
    named = connection.sql(query, params=[[c.was for c in speakers]]).pl()
    resolution, found = resolve(stored, sentences), set(corrected_voices(stored, named, speakers)["entry"])
    return resolution._replace(
        lost=[*resolution.lost, *(c for n, c in enumerate(speakers) if n not in found)]
    )
