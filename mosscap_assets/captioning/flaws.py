"""What is wrong with a clip's sound for certain. Its instruction says so, and never calls it clean."""

import numpy as np
import polars as pl

from mosscap_assets.captioning.baseline import score_matrix
from mosscap_assets.captioning.concepts import Mask
from mosscap_assets.captioning.groups import Groups

LIKELY_MUSIC = 0.5
NARROW_HZ = 5600
"""Under it are telephones, and audio that was once sampled at 8 or 11 kHz."""
FLAWS = ("music", "narrowband")
FLAW_MEASURES = ("p_music", "bandwidth_hz")


def with_lasting_music(sentences: pl.DataFrame) -> pl.DataFrame:
    """Music goes on through a sentence that hides it, so it is as likely there as in the two around it."""
    before, after = pl.col("p_music").shift(1).forward_fill(), pl.col("p_music").shift(-1).backward_fill()
    around = pl.when(pl.col("p_music").is_not_null()).then(((before + after) / 2).over("recording_id"))
    return sentences.with_columns(p_music=pl.max_horizontal("p_music", around))


def find_flaws(kept: pl.DataFrame, clips: Groups) -> Mask:
    """[clips, FLAWS]. One sentence is enough."""
    p_music, bandwidth_hz = score_matrix(kept, FLAW_MEASURES).T
    return clips.mean(np.column_stack([p_music > LIKELY_MUSIC, bandwidth_hz < NARROW_HZ])) > 0


def flaw_slots(flaws: list[bool]) -> list[str]:
    return [f"flaws.{name}:0" for name, found in zip(FLAWS, flaws, strict=True) if found]
