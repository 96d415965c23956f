"""A waveform's level every 10 ms, for finding the edges of words and of bursts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.spectra import power_spectrum

HOP = 160
DIGITAL_SILENCE_DB = -110.0
_TAPER = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)


def levels_db(frames: NDArray[np.float32], first_bins: Sequence[int]) -> NDArray[np.floating]:
    """Of frames two hops long: a row for the band from each of these 50 Hz bins up."""
    spectrum = power_spectrum(frames * _TAPER)
    power = np.stack([spectrum[:, first:].sum(axis=1) for first in first_bins]) / (HOP * _TAPER @ _TAPER)
    return 10 * np.log10(power + 1e-12)


def quantile(values: NDArray[np.floating], share: float) -> float:
    index = int(share * (len(values) - 1))
    return float(np.partition(values, index)[index])


def noise_floor_db(levels: NDArray[np.floating]) -> float:
    """The background. Digital silence is an edit, and says nothing about it."""
    audible = levels[levels > DIGITAL_SILENCE_DB]
    return quantile(audible, 0.04) if len(audible) else DIGITAL_SILENCE_DB


def merge_runs(
    ranges: NDArray[np.intp], gap_frames: int, barrier: NDArray[np.bool_] | None = None
) -> NDArray[np.intp]:
    """Join (first, stop) rows that are fewer than `gap_frames` apart, with no frame of `barrier` between."""
    if not len(ranges):
        return ranges
    apart = ranges[1:, 0] - ranges[:-1, 1] >= gap_frames
    if barrier is not None:
        before = np.r_[0, barrier.cumsum()]
        apart |= before[ranges[1:, 0]] > before[ranges[:-1, 1]]
    return np.stack([ranges[np.r_[True, apart], 0], ranges[np.r_[apart, True], 1]], axis=1)


def runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """One (first, stop) row for each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
