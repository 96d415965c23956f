"""Measures, levels and cuts the clips, at the source's sample rate and in whole codec frames.

Each speaker in each recording gets one gain, so that a loud sentence stays louder than its neighbours.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_resources.dsp.levels import loudness_and_peak
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.records import Wave
from mosscap_resources.store.recordings import is_unchanged, recordings_in
from mosscap_resources.store.store import EVERY_LANGUAGE, Store
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.system.threads import Result, prefetch, thread_map

FADE_S = 0.005

LEVELS = StoreTable(
    "clip_levels",
    pl.Schema({"clip_id": pl.String, "lufs": pl.Float64, "peak_db": pl.Float64}),
    in_parts=False,
)
"""Of clips as they are in their recordings. Kept, so that an edit of the wording reads no audio."""
HIGHEST_PEAK_DB = -1.0
"""Leaves room for the peaks between samples, which the trainer's resampling brings out."""
_SPEAKER = ("recording_id", "label")


class ExportClip(NamedTuple):
    clip_id: str
    clip_start_s: float
    clip_end_s: float
    frames: int
    audio: str
    """Its path in the export folder."""
    gain_db: int


ClipWork = Callable[[ExportClip, Wave, int], Result]


def cut_clips(folder: Path, clips: pl.DataFrame, recordings: pl.DataFrame, threads: int) -> None:
    def cut(clip: ExportClip, wave: Wave, rate: int) -> None:
        from mosscap_resources.audio.clips import write_clip

        write_clip(folder / clip.audio, wave * 10 ** (clip.gain_db / 20), rate)

    for _ in map_clips("Cutting clips", cut, clips, recordings, threads):
        pass


def is_cut(path: Path, length_s: float) -> bool:
    from mosscap_resources.audio.clips import clip_seconds

    try:
        return math.isclose(clip_seconds(path), length_s, abs_tol=1e-3)
    except MosscapError:
        return False


def map_clips(
    label: str, work: ClipWork[Result], clips: pl.DataFrame, recordings: pl.DataFrame, threads: int
) -> Iterator[Result]:
    """`work` on each clip, its samples and their rate, in no set order."""
    joined = clips.select("recording_id", *ExportClip._fields).join(recordings, on="recording_id")
    # One thread a file keeps the reads of a compressed shard going forward.
    ordered = joined.sort("path", "member_offset", "span_start_s", "recording_id", "clip_start_s")
    files = (own for _, own in ordered.group_by("path", maintain_order=True))
    with progress_bar(label, clips.height, "clips") as bar:
        for results in thread_map(partial(_map_file, work), files, threads):
            bar.update(len(results))
            yield from results


def _map_file(work: ClipWork[Result], rows: pl.DataFrame) -> list[Result]:
    from mosscap_resources.audio.decode import read_spans
    from mosscap_resources.audio.reading.storage import keep_own_archives

    keep_own_archives()
    results = []
    for _, own in rows.group_by("recording_id", maintain_order=True):
        recording = next(recordings_in(own))
        clips = list(map(ExportClip._make, own[ExportClip._fields].rows()))
        if not is_unchanged(recording):
            raise MosscapError(f"{recording.source} changed or went out of reach. Run again from raw_audio.")
        rate, spans = recording.info.sample_rate, [(clip.clip_start_s, clip.clip_end_s) for clip in clips]
        waves = prefetch(read_spans(recording.audio, recording.info.mix, spans, rate))
        try:
            for clip, wave in zip(clips, waves, strict=True):
                results.append(work(clip, _whole_frames(wave, clip.frames, rate), rate))
        except BadRecording as error:
            raise MosscapError(f"{recording.source} could not be cut: {error}") from error
    return results


def _whole_frames(wave: Wave, frames: int, rate: int) -> Wave:
    length = math.ceil(frames * rate / FRAMES_PER_SECOND)
    wave = wave[:length].copy()
    # Without a fade, an edge that is not at zero clicks.
    ramp = np.linspace(0, 1, min(round(FADE_S * rate), len(wave) // 2), dtype=np.float32)
    wave[: len(ramp)] *= ramp
    wave[len(wave) - len(ramp) :] *= ramp[::-1]
    return np.pad(wave, (0, length - len(wave)))


def measure_levels(store: Store, clips: pl.DataFrame, recordings: pl.DataFrame, threads: int) -> pl.DataFrame:
    """`clips` with their levels. A speaker's clips that are left out count too, so a filter moves no gain."""
    stored = store.published(LEVELS.name, EVERY_LANGUAGE)
    levels = (LEVELS.columns.to_frame() if stored is None else stored).join(clips, "clip_id", "semi")
    needed = clips.filter(pl.col("left_out").is_null().any().over(_SPEAKER)).join(levels, "clip_id", "anti")

    def measure(clip: ExportClip, wave: Wave, rate: int) -> tuple[object, ...]:
        return clip.clip_id, *loudness_and_peak(wave, rate)

    rows = []
    try:
        for row in map_clips("Measuring levels", measure, needed, recordings, threads):
            rows.append(row)
    finally:
        if rows:
            levels = pl.concat([levels, pl.DataFrame(rows, LEVELS.columns, orient="row")])
            store.publish(LEVELS.name, EVERY_LANGUAGE, levels, {})
    return clips.join(levels, on="clip_id", how="left", maintain_order="left")


def with_gains(clips: pl.DataFrame, target_lufs: float) -> pl.DataFrame:
    """Adds `gain_db` and `short_db`, which a peak withheld, and puts the gain in the path of `audio`.

    So a path always means the same samples. Gains are whole, so that a small edit seldom cuts clips again.
    """
    wanted = (target_lufs - pl.col("lufs").median().over(_SPEAKER)).round()
    allowed = (HIGHEST_PEAK_DB - pl.col("peak_db").max().over(_SPEAKER)).floor()
    gain = pl.col("gain_db")
    way = pl.when(gain > 0).then(pl.lit("up")).otherwise(pl.lit("down"))
    path = pl.format("clips/{}-{}{}/{}.flac", pl.col("clip_id").str.head(2), way, gain.abs(), "clip_id")
    return clips.with_columns(
        gain_db=pl.min_horizontal(wanted, allowed).fill_null(0).cast(pl.Int32),
        short_db=(wanted - allowed).clip(0),
    ).with_columns(audio=pl.when(gain == 0).then("audio").otherwise(path))
