"""Levels and loudness, and the runs of frames that mark the edges of words and bursts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.spectra import HOP, power_spectrum
from mosscap_resources.records import Floats, Wave

DIGITAL_SILENCE_DB = -110.0
_TAPER = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
LOUDNESS_BLOCK_S = 0.4


def level_db(power: Floats, reference: float = 1.0) -> Floats:
    """Each frame's level, from its power in the bins or bands of [frames, bins]."""
    return 10 * np.log10(power.sum(axis=1) / reference + 1e-12)


def band_levels_db(frames: Floats, first_bins: Sequence[int]) -> Floats:
    """For frames two hops long, a row of levels from each of these 50 Hz bins up."""
    spectrum = power_spectrum(frames * _TAPER)
    return np.stack([level_db(spectrum[:, first:], float(HOP * _TAPER @ _TAPER)) for first in first_bins])


def frame_power(wave: Wave, size: int) -> Floats:
    """The power of consecutive frames, without any DC offset. The last is padded with zeros."""
    return np.pad(wave, (0, -len(wave) % size)).reshape(-1, size).var(axis=1)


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


def rms_db(wave: Wave) -> float:
    return 10 * float(np.log10(np.mean(np.square(wave), dtype=float) + 1e-12))


def loudness_and_peak(wave: Wave, rate: int) -> tuple[float, float] | tuple[None, None]:
    """In LUFS, by ITU-R BS.1770, and in dB below full scale. Digital silence has neither."""
    from pyloudnorm import Meter

    if not (peak := float(np.abs(wave).max(initial=0))):
        return None, None
    # Raised, or the meter's gate at -70 LUFS would skip a very quiet recording; repeated to fill one block.
    raised = np.resize(wave / peak, max(len(wave), int(LOUDNESS_BLOCK_S * rate) + 1))
    peak_db = 20 * float(np.log10(peak))
    return float(Meter(rate).integrated_loudness(raised)) + peak_db, peak_db
