"""Cuts clips from their recordings, at the source's sample rate and a whole number of codec frames long."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_resources.compute import in_threads
from mosscap_resources.errors import BadRecording, MosscapError
from mosscap_resources.progress import progress_bar
from mosscap_resources.records import Wave
from mosscap_resources.store.recordings import audio_ref, is_unchanged

FADE_S = 0.005


def cut_clips(folder: Path, clips: pl.DataFrame, threads: int) -> None:
    """`clips` has each clip's span beside its recording's row of raw_audio."""
    # One thread a file keeps the reads of a compressed shard going forward.
    files = clips.sort("path", "member_offset", "span_start_s", "recording_id", "clip_start_s").group_by(
        "path", maintain_order=True
    )
    with progress_bar("Cutting clips", clips.height, "clips") as bar:
        for count in in_threads(partial(_cut_file, folder), (own for _, own in files), threads):
            bar.update(count)


def _cut_file(folder: Path, clips: pl.DataFrame) -> int:
    from mosscap_resources.audio.clips import write_clip
    from mosscap_resources.audio.decode import read_spans

    for _, own in clips.group_by("recording_id", maintain_order=True):
        row = own.row(0, named=True)
        if not is_unchanged(row):
            raise MosscapError(f"{row['source']} changed or went out of reach. Run again from raw_audio.")
        rate, spans = row["sample_rate"], own.select("clip_start_s", "clip_end_s").rows()
        waves = read_spans(audio_ref(row), tuple(row["mix"]), spans, rate)
        try:
            for name, frames, wave in zip(own["audio"], own["frames"], waves, strict=True):
                write_clip(folder / name, _whole_frames(wave, frames, rate), rate)
        except BadRecording as error:
            raise MosscapError(f"{row['source']} could not be cut: {error}") from error
    return clips.height


def _whole_frames(wave: Wave, frames: int, rate: int) -> Wave:
    length = math.ceil(frames * rate / FRAMES_PER_SECOND)
    wave = wave[:length].copy()
    # Without a fade, an edge that is not at zero clicks.
    ramp = np.linspace(0, 1, min(round(FADE_S * rate), len(wave) // 2), dtype=np.float32)
    wave[: len(ramp)] *= ramp
    wave[len(wave) - len(ramp) :] *= ramp[::-1]
    return np.pad(wave, (0, length - len(wave)))
