"""What a recording's spectra show as it is decoded: its bandwidth, and a fingerprint of the take."""

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import quantile
from mosscap_resources.dsp.spectra import spectrogram

HOP_S = 0.016
OVERLAP = 3
"""Squared Hann windows this dense add up to a constant, so no power depends on where the frames fall."""

BAND_EDGES_HZ = (250, 400, 600, 850, 1150, 1550, 2050, 2650, 3300)
"""Inside the telephone's band, which every copy keeps."""
CELLS = 32
FINGERPRINT = np.dtype([("spread_s", "<f4"), ("pattern", "i1", CELLS * (len(BAND_EDGES_HZ) - 1))])
"""The bands' levels over time. The cells are laid out by the sound's own centre and spread, so silence at
either end moves nothing, and each band is taken against its own mean, so neither does gain or tone."""
PATTERN_RMS = 32
_REACH = 1.8
_FLOOR = 10 ** (-25 / 10)
_UNHEARD = 0.05
_MIN_PATTERN_DB = 0.05
_MAX_FRAMES = 4096

_STEP_HZ = 100
_LOWEST_CUT_HZ = 2000
_CLIFF_DB = 28.0
_INAUDIBLE_DB = -70.0
_LOUDEST_HISS_DB, _LEVEL_DB, _LEVEL_SHARE = -38.0, 1.5, 0.4
_LOWER_RATES = (6000, 8000, 11_025, 12_000)
"""Not 16 kHz, around which neural codecs leave images on top of real sound."""
_LOWEST_MIRRORED_HZ, _FEWEST_MIRRORED_BINS, _FINE_BINS, _MIRRORED = 300, 80, 3, 0.7


class SpectrumAnalyzer:
    """Gathers both, block by block, in memory that does not grow with the recording."""

    def __init__(self, sample_rate: int) -> None:
        from scipy.fft import next_fast_len

        self._rate = sample_rate
        self._hop = next_fast_len(max(1, round(HOP_S * sample_rate)), real=True)
        size = OVERLAP * self._hop
        self._window = np.hanning(size + 1)[:-1].astype(np.float32)
        self._hertz = np.fft.rfftfreq(size, 1 / sample_rate)
        edges = np.array(BAND_EDGES_HZ)[:, None]
        under = np.clip((edges - self._hertz) / self._hertz[1] + 0.5, 0, 1)
        self._bands = np.diff(under, axis=0).astype(np.float32)
        self._total = np.zeros(len(self._hertz))
        self._rest = np.zeros((0, 0), np.float32)
        self._powers = np.zeros((_MAX_FRAMES, len(self._bands)))
        self._frames, self._pooled = 0, 1

    def add(self, block: NDArray[np.float32]) -> None:
        """`block` is [channels, samples]. Their powers are added, so opposed channels do not cancel."""
        size = len(self._window)
        if len(block) != len(self._rest):
            self._rest = np.zeros((len(block), size - self._hop), np.float32)
        block = np.hstack([self._rest, block])
        count = max(0, (block.shape[1] - size) // self._hop + 1)
        self._rest = block[:, count * self._hop :]
        if count:
            power = spectrogram(block, self._window, self._hop).sum(axis=0)
            self._total += power.sum(axis=0)
            self._keep(np.einsum("tf,bf->tb", power, self._bands))

    def _keep(self, powers: NDArray[np.float32]) -> None:
        frames = self._frames + np.arange(len(powers))
        self._frames += len(powers)
        while self._frames > _MAX_FRAMES * self._pooled:
            halved = self._powers[::2] + self._powers[1::2]
            self._powers, self._pooled = np.vstack([halved, np.zeros_like(halved)]), 2 * self._pooled
        np.add.at(self._powers, frames // self._pooled, powers)

    def finish(self) -> None:
        self.add(np.zeros((len(self._rest), len(self._window)), np.float32))

    def bandwidth_hz(self) -> int:
        """Where the sound ends: in a cliff that a resampler, codec or telephone left, or by fading out."""
        steps = (self._hertz // _STEP_HZ).astype(int)
        levels = 10 * np.log10(np.bincount(steps, self._total) / np.bincount(steps) + 1e-30)
        levels -= levels[min(2, len(levels) - 1) :].max()
        imaged = (
            rate // 2 for rate in _LOWER_RATES if rate < self._rate and self._mirroring(rate) > _MIRRORED
        )
        return min(min(_cutoff_step(levels), _rolloff_step(levels)) * _STEP_HZ, next(imaged, self._rate // 2))

    def _mirroring(self, rate: int) -> float:
        """The correlation of the spectrum's fine structure on both sides of half this rate.

        Resampling with no filter leaves a mirror image there, which holds no sound of its own.
        """
        below = self._hertz[
            (self._hertz > max(_LOWEST_MIRRORED_HZ, rate - 0.47 * self._rate)) & (self._hertz < 0.47 * rate)
        ]
        if len(below) < _FEWEST_MIRRORED_BINS:
            return 0.0
        levels = np.log(self._total + 1e-30)
        one, other = (np.interp(hertz, self._hertz, levels) for hertz in (below, rate - below))
        one, other = (
            2 * side[_FINE_BINS:-_FINE_BINS] - side[: -2 * _FINE_BINS] - side[2 * _FINE_BINS :]
            for side in (one, other)
        )
        return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))

    def fingerprint(self) -> bytes | None:
        """A FINGERPRINT, or None for a sound that is too steady to have one."""
        powers = self._powers[: -(-self._frames // self._pooled)]
        loudness = np.sqrt(powers[:, 1:].sum(axis=1))  # Telephones thin the lowest band.
        if not powers.sum(axis=0).all():
            return None
        weights = np.maximum(loudness - _UNHEARD * np.average(loudness, weights=loudness**2), 0)
        moments = np.arange(len(powers))
        centre = np.average(moments, weights=weights)
        spread = max(float(np.average((moments - centre) ** 2, weights=weights)) ** 0.5, 1.0)
        middles, width = np.linspace(-_REACH * spread, _REACH * spread, CELLS, retstep=True)
        shares = np.maximum(1 - np.abs(moments - centre - middles[:, None]) / max(width, 2), 0)
        cells = np.einsum("ct,tb->cb", shares, powers)
        levels = 10 * np.log10(cells / cells.mean(axis=0) + _FLOOR)
        levels -= levels.mean(axis=0)
        if (rms := levels.std()) < _MIN_PATTERN_DB:
            return None
        pattern = np.clip(np.round(levels.ravel() * PATTERN_RMS / rms), -127, 127)
        return np.array((spread * self._pooled * self._hop / self._rate, pattern), FINGERPRINT).tobytes()


def _rolloff_step(levels: NDArray[np.float64]) -> int:
    """The step from which all is inaudible, or the level hiss that rounding leaves on a quiet file."""
    hiss = np.median(levels[len(levels) // 2 :])
    is_level = hiss < _LOUDEST_HISS_DB and np.mean(np.abs(levels - hiss) < _LEVEL_DB) > _LEVEL_SHARE
    heard = np.flatnonzero(levels > max(_INAUDIBLE_DB, hiss + 2 * _LEVEL_DB if is_level else -np.inf))
    return int(heard[-1]) + 1 if len(heard) else len(levels)


def _cutoff_step(levels: NDArray[np.float64]) -> int:
    """The first step at which the level drops for good. Clipping or a whistle can leave a little above it."""
    for step in range(_LOWEST_CUT_HZ // _STEP_HZ, int(len(levels) / 1.25)):
        past = int(step * 1.2)
        before, after = levels[int(step * 0.8) : step], levels[past : 2 * step]
        if before.max() - quantile(after, 0.9) <= _CLIFF_DB:  # a tenth of the exact test's time
            continue
        below, above = np.median(before), np.quantile(after, 0.9)
        if below - above > _CLIFF_DB:
            return step + int(np.sum(levels[step:past] > (below + above) / 2))
    return len(levels)
