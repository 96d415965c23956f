"""Splits long waves for the scorers built on a Whisper encoder, which takes at most 30 s."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import FRAME_SAMPLES, WINDOW_SAMPLES
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Wave
from mosscap_resources.scorers.catalog import SCORES


def windows_of(wave: Wave) -> list[Wave]:
    """Near-equal parts of at most 30 s, cut between encoder frames so that burst times carry over."""
    frames = max(1, math.ceil(len(wave) / FRAME_SAMPLES))
    step = math.ceil(frames / math.ceil(frames * FRAME_SAMPLES / WINDOW_SAMPLES)) * FRAME_SAMPLES
    return [wave[start : start + step] for start in range(0, frames * FRAME_SAMPLES, step)]


def score_in_windows(
    scorer: str, waves: Sequence[Wave], score: Callable[[list[Wave]], NDArray[np.float32]]
) -> NDArray[np.float32]:
    """All 99 scores of each wave. One over 30 s gets the mean of its parts, so that its end counts too."""
    if not waves:
        return np.empty((0, len(SCORES)), np.float32)
    parts = [windows_of(wave) for wave in waves]
    values = score([window for each in parts for window in each])
    # A NaN would be stored as "this scorer has no such score" and silently thin the captions.
    if broken := [
        name for name, column in zip(SCORES, values.T, strict=True) if not np.isfinite(column).all()
    ]:
        raise MosscapError(
            f"The {scorer} scorer gave no number for {', '.join(broken[:5])} ({len(broken)} scores in all). "
            'A model file is damaged, or half precision overflowed: try compute.precision = "float32".'
        )
    return np.stack([rows.mean(0) for rows in np.split(values, np.cumsum(list(map(len, parts)))[:-1])])
