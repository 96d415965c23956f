"""Pools the one-line files that are surely by one voice, since one line says little about a speaker."""

import numpy as np
import polars as pl

from mosscap_assets.captioning.sentence_table import SUPPLIED
from mosscap_assets.captioning.speakers.profile import MIN_SENTENCES, profiles
from mosscap_resources.diarization.linking import SURELY_SAME_PERSON, link_speakers


def pooled_profiles(sentences: pl.DataFrame) -> pl.DataFrame:
    """`recording_id` and its pool's profile, for each recording in a pool that is large enough.

    `sentences` have a `voiceprint` on each detected speaker's first row, and the inputs of a profile.
    """
    lines = sentences.filter(pl.col("speaker").n_unique().over("recording_id") == 1)
    voices = lines.select("recording_id", "voiceprint").drop_nulls().sort("recording_id")
    vectors = np.array(voices["voiceprint"].to_list(), np.float32)
    pools = voices.select(
        "recording_id", pool=pl.Series(link_speakers(vectors, SURELY_SAME_PERSON), dtype=pl.Int64)
    )
    pools = pools.filter(pl.len().over("pool") >= MIN_SENTENCES)
    # What the user says of one file's speaker is not said of the others.
    pooled = lines.join(pools, on="recording_id").with_columns(
        **dict.fromkeys(SUPPLIED, pl.lit(None, pl.String))
    )
    return pools.join(profiles(pooled, "pool"), on="pool").drop("pool")
