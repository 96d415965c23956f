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


def find_flaws(kept: pl.DataFrame, clips: Groups) -> Mask:
    """[clips, FLAWS]. One sentence is enough."""
    p_music, bandwidth_hz = score_matrix(kept, FLAW_MEASURES).T
    return clips.mean(np.column_stack([p_music > LIKELY_MUSIC, bandwidth_hz < NARROW_HZ])) > 0


def flaw_slots(flaws: list[bool]) -> list[str]:
    return [f"flaws.{name}:0" for name, found in zip(FLAWS, flaws, strict=True) if found]
