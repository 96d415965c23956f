"""One gain for each speaker in each recording, so that a loud sentence stays louder than its neighbours."""

import polars as pl

from mosscap_assets.training_prompts.export.audio import map_clips
from mosscap_resources.loudness import loudness_and_peak
from mosscap_resources.store.migration import Table
from mosscap_resources.store.store import EVERY_LANGUAGE, Store

LEVELS = Table(
    "clip_levels",
    pl.Schema({"clip_id": pl.String, "lufs": pl.Float64, "peak_db": pl.Float64}),
    in_parts=False,
)
"""Of clips as they are in their recordings. Kept, so that an edit of the wording reads no audio."""
HIGHEST_PEAK_DB = -1.0
"""Leaves room for the peaks between samples, which the trainer's resampling brings out."""

_SPEAKER = ("recording_id", "label")


def measured(store: Store, clips: pl.DataFrame, recordings: pl.DataFrame, threads: int) -> pl.DataFrame:
    """`clips` with their levels. A speaker's clips that are left out count too, so a filter moves no gain."""
    stored = store.published(LEVELS.name, EVERY_LANGUAGE)
    levels = (LEVELS.columns.to_frame() if stored is None else stored).join(clips, "clip_id", "semi")
    needed = clips.filter(pl.col("left_out").is_null().any().over(_SPEAKER)).join(levels, "clip_id", "anti")
    rows = []
    try:
        for row in map_clips(
            "Measuring levels",
            lambda clip, wave, rate: (clip["clip_id"], *loudness_and_peak(wave, rate)),
            needed,
            recordings,
            threads,
        ):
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
