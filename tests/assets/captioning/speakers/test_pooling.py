import numpy as np
import polars as pl

from mosscap_assets.captioning.speakers.pooling import pooled_profiles
from tests.assets.captioning.scored_sentences import captioned, line, recording, stored


def lines(*voices):
    """One file for each voice's number, whose pitch is its place in the list."""
    given = (
        line(recording_id=f"r{at}", pitch=float(at), voiceprint=np.eye(4)[voice].tolist(), gender="male")
        for at, voice in enumerate(voices)
    )
    return recording(*given)


def test_only_enough_lines_of_one_voice_are_pooled():
    pooled = pooled_profiles(lines(0, 1, 0, 1, 0, 2, 0, 0, 1)).sort("recording_id")
    assert pooled["recording_id"].to_list() == ["r0", "r2", "r4", "r6", "r7"]
    assert pooled.select("sentences", "pitch", "gender").unique().rows() == [(5, 4.0, None)]


def test_a_file_with_two_voices_is_in_no_pool():
    sentences = lines(0, 0, 0, 0, 1).with_columns(
        pl.col("recording_id").replace("r4", "r3"), speaker=pl.Series([*["voice-1"] * 4, "voice-2"])
    )
    assert pooled_profiles(sentences).is_empty() and pooled_profiles(sentences.clear()).is_empty()


def test_one_short_line_shows_neither_age_nor_timbre():
    def described(seconds):
        clip = stored(captioned(recording(line({"WARM": 3}, seconds=seconds, p_male=0.99, age_years=22.0))))
        return clip["who"], "voice" in clip

    assert (described(1.2), described(4.0)) == (("A man", False), ("A young man", True))
