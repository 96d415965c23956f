"""Levels and cuts the clips, at the source's sample rate and in whole codec frames.

Each speaker in each recording gets one gain, so that a loud sentence stays louder than its neighbours.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_resources.dsp.levels import rms_db
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.records import Wave
from mosscap_resources.store.recordings import is_unchanged, recordings_in
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.system.threads import prefetch
from mosscap_resources.workers.base import Advance
from mosscap_resources.workers.pool import Workers

FADE_S = 0.005
HIGHEST_RMS_DB = -23.0
"""The trainer moves each clip up to 3 dB towards -20 dBFS. From here down, all get the same 3 dB."""
HIGHEST_PEAK_DB = -4.0
"""Leaves room for those 3 dB, and for the peaks between samples that its resampling brings out."""
CLIPS_A_SHARD = 200

_SPEAKER = ("recording_id", "label")
_CLIP_COLUMNS = ("clip_start_s", "clip_end_s", "frames", "audio", "gain_db")
# Rounded, since a sum of floats depends on the order of its rows.
_LEVELS = """
SELECT clip_id, round(10 * log10(sum(10 ** (lufs / 10) * cut_s) / sum(cut_s)), 4) AS lufs,
       max(peak_db) AS peak_db,
       round(10 * log10(sum(10 ** (rms_db / 10) * cut_s) / (max(cut_end_s) - min(cut_start_s))), 4) AS rms_db
FROM captions JOIN (SELECT *, cut_end_s - cut_start_s AS cut_s FROM stored_alignments) USING (sentence_id)
WHERE lufs IS NOT NULL GROUP BY clip_id
"""


def with_gains(
    connection: duckdb.DuckDBPyConnection, clips: pl.DataFrame, target_lufs: float
) -> pl.DataFrame:
    """Adds `gain_db` and `short_db`, which the loudest clip withheld, and puts the gain in `audio`'s path.

    So a path always means the same samples. Gains are whole, so that a small edit seldom cuts clips again.
    A speaker's clips that are left out count too, so a filter moves no gain.
    """
    wanted = (target_lufs - pl.col("lufs").median().over(_SPEAKER)).round()
    headroom = pl.min_horizontal(HIGHEST_PEAK_DB - pl.col("peak_db"), HIGHEST_RMS_DB - pl.col("rms_db"))
    allowed, gain = headroom.min().over(_SPEAKER).floor(), pl.col("gain_db")
    way = pl.when(gain >= 0).then(pl.lit("up")).otherwise(pl.lit("down"))
    path = pl.format("clips/{}-{}{}/{}.flac", pl.col("clip_id").str.head(2), way, gain.abs(), "clip_id")
    return (
        clips.join(connection.sql(_LEVELS).pl(), "clip_id", "left", maintain_order="left")
        .with_columns(
            gain_db=pl.min_horizontal(wanted, allowed).fill_null(0).cast(pl.Int32),
            short_db=(wanted - allowed).clip(0),
        )
        .with_columns(audio=path)
    )


def cut_clips(folder: Path, clips: pl.DataFrame, recordings: pl.DataFrame, workers: Workers) -> None:
    """A clip whose `gain_db` is null keeps its samples."""
    if clips.is_empty():
        return
    facts = recordings.drop("text", "words", "turns", "cues", "other_texts", "fingerprint")
    joined = clips.select("recording_id", *_CLIP_COLUMNS, work=1.0).join(facts, on="recording_id")
    ordered = joined.sort("path", "member_offset", "span_start_s", "recording_id", "clip_start_s")
    # A file stays in one shard, which keeps the reads of a compressed archive going forward.
    shards = ordered.with_row_index().with_columns(shard=pl.min("index").over("path") // CLIPS_A_SHARD)
    with progress_bar("Cutting clips", clips.height, "clips") as bar:
        if crashed := workers.run(partial(_cut_shard, folder), shards.partition_by("shard"), bar.update):
            raise MosscapError(f"{crashed[0]['source'][0]} could not be cut: it crashed its worker.")


def is_cut(path: Path, length_s: float) -> bool:
    from mosscap_resources.audio.clips import clip_seconds

    try:
        return math.isclose(clip_seconds(path), length_s, abs_tol=1e-3)
    except MosscapError:
        return False


def _cut_shard(folder: Path, shard: pl.DataFrame, client: ModelClient, advance: Advance) -> None:
    from mosscap_resources.audio.clips import write_clip
    from mosscap_resources.audio.reading.storage import keep_own_archives

    def cut_file(rows: pl.DataFrame) -> None:
        keep_own_archives()
        for own in rows.partition_by("recording_id"):
            for name, wave in zip(own["audio"], _waves(own), strict=True):
                write_clip(folder / name, wave, own["sample_rate"][0])
                advance(1)

    for _ in client.map(cut_file, shard.partition_by("path")):
        pass


def _waves(clips: pl.DataFrame) -> Iterator[Wave]:
    """Of one recording."""
    from mosscap_resources.audio.decode import seek_spans

    recording = next(recordings_in(clips))
    if not is_unchanged(recording):
        raise MosscapError(f"{recording.source} changed or became unreachable. Run again from raw_audio.")
    waves = prefetch(seek_spans(recording.audio, recording.info, clips["clip_start_s", "clip_end_s"].rows()))
    try:
        for (frames, gain_db), wave in zip(clips["frames", "gain_db"].iter_rows(), waves, strict=True):
            whole = _whole_frames(wave, frames, recording.info.sample_rate)
            yield whole if gain_db is None else whole * 10 ** (min(gain_db, _headroom_db(whole)) / 20)
    except BadRecording as error:
        raise MosscapError(f"{recording.source} could not be cut: {error}") from error


def _headroom_db(wave: Wave) -> float:
    """The gains go by the sentences at 16 kHz. A burst beside them, or a higher band, can be louder."""
    peak_db = 20 * math.log10(float(np.abs(wave).max(initial=0)) + 1e-9)
    return min(HIGHEST_PEAK_DB - peak_db, HIGHEST_RMS_DB - rms_db(wave))


def _whole_frames(wave: Wave, frames: int, rate: int) -> Wave:
    length = math.ceil(frames * rate / FRAMES_PER_SECOND)
    wave = wave[:length].copy()
    # Without a fade, an edge that is not at zero clicks.
    ramp = np.linspace(0, 1, min(round(FADE_S * rate), len(wave) // 2), dtype=np.float32)
    wave[: len(ramp)] *= ramp
    wave[len(wave) - len(ramp) :] *= ramp[::-1]
    return np.pad(wave, (0, length - len(wave)))
