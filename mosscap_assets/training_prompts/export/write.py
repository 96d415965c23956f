"""Makes the export folder match training_prompts."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import duckdb
import polars as pl
from pydantic import Field

from mosscap_assets.training_prompts.export import ledger
from mosscap_assets.training_prompts.export.audio import cut_clips
from mosscap_assets.training_prompts.export.formats import (
    CLIPS_FILE,
    Row,
    file_names,
    shard_names,
    write_jsonl,
    write_shards,
)
from mosscap_assets.training_prompts.export.split import validation_recordings, with_people
from mosscap_resources.section import Section

ROWS = """
CREATE VIEW exported AS
SELECT *, if(recording_id IN (SELECT recording_id FROM held_out), 'validation', 'train') AS split
FROM stored_training_prompts SEMI JOIN raw_audio USING (recording_id)
"""
CLIPS = """
SELECT recording_id, audio, clip_start_s, clip_end_s, frames, speaker
FROM stored_training_prompts WHERE variant = 0
"""
VOICEPRINTS = "SELECT recording_id, speaker, voiceprint FROM stored_alignments WHERE voiceprint IS NOT NULL"


class ExportSettings(Section):
    """What is written beside export/train.jsonl."""

    per_language: bool = Field(True, description="Also write each language alone, as train.de.jsonl.")
    validation_share: float = Field(
        0,
        ge=0,
        le=0.5,
        description="The share of rows for validation.jsonl, which shares no speaker and no "
        "recording with training. 0 writes none.",
    )
    parquet: bool = Field(
        False, description="Also write parquet/, with the audio inside, for Hugging Face datasets."
    )


def write_export(
    folder: Path,
    connection: duckdb.DuckDBPyConnection,
    recordings: pl.DataFrame,
    settings: ExportSettings,
    threads: int,
) -> tuple[pl.DataFrame, int]:
    """Clips go in first and stale ones go last, so the JSONL in place always has all its audio.

    Returns the rows' counts by split and language, and how many clips had to be cut.
    """
    clips = connection.sql(CLIPS).pl()
    clips = clips.join(recordings.drop("speaker", "text", "words", "turns"), on="recording_id")
    connection.register("held_out", _held_out(connection, clips, settings.validation_share))
    connection.execute(ROWS)
    counts = connection.sql("SELECT split, language_code, count(*) AS n FROM exported GROUP BY ALL").pl()
    groups = counts.select("split", "language_code").rows()
    jsonl = {name for split, code in groups for name in file_names(split, code, settings.per_language)}
    jsonl |= {CLIPS_FILE} if groups else set()
    totals = counts.group_by("split").agg(pl.col("n").sum()).rows() if settings.parquet else []
    shards = {split: shard_names(split, total) for split, total in totals}
    wanted = {*clips["audio"], *jsonl, *(name for names in shards.values() for name in names)}
    on_disk = ledger.present(folder)
    ledger.claim(folder, wanted, on_disk)
    uncut = clips.filter(pl.Series([name not in on_disk for name in clips["audio"]], dtype=pl.Boolean))
    cut_clips(folder, uncut, threads)
    with ExitStack() as staged:
        write_jsonl(staged, folder, sorted(jsonl), _rows(connection), settings.per_language)
        for split, names in shards.items():
            write_shards(staged, folder, names, _rows(connection, split))
    ledger.release_others(folder, wanted, on_disk)
    return counts, uncut.height


def _rows(connection: duckdb.DuckDBPyConnection, split: str | None = None) -> Iterator[Row]:
    # In id order, which comes from the audio's content and not from file names or the order of work.
    query = """
        SELECT id, audio, instruction, text, tokens, language, language_code, split, clip_id, clip
        FROM exported WHERE split = coalesce(?, split) ORDER BY id
    """
    for batch in connection.sql(query, params=[split]).to_arrow_reader(10_000):
        yield from pl.DataFrame(batch).iter_rows(named=True)


def _held_out(connection: duckdb.DuckDBPyConnection, clips: pl.DataFrame, share: float) -> pl.DataFrame:
    chosen = []
    if share and clips.height:
        chosen = validation_recordings(with_people(clips, connection.sql(VOICEPRINTS).pl()), share)
    return pl.DataFrame({"recording_id": chosen}, schema={"recording_id": pl.String})
