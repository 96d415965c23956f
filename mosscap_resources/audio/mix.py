"""A mono mix in which no voice cancels, fades or clips, and which has no DC offset."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Wave
from mosscap_resources.rejections import RejectionReason

_SILENT_PEAK_RATIO = 0.01
_OPPOSED_CORRELATION = -0.3
_LEAST_OFFSET, _LEAST_OFFSET_SHARE, _SAMPLES_FOR_A_MEAN = 2e-4, 0.02, 4000
_DC_CUTOFF_HZ = 10


class ChannelStatistics:
    """Gathers, block by block, what the choice needs."""

    def __init__(self, channel_names: tuple[str, ...], only: int | None = None) -> None:
        self._names, self._only = np.array(channel_names), only
        channels = len(channel_names)
        if only is not None and only >= channels:
            detail = f"channel {only} is asked for, but the file has {channels}, counted from 0"
            raise BadRecording(RejectionReason.NO_SUCH_CHANNEL, detail)
        self._products = np.zeros((channels, channels))
        self._peaks = np.zeros(channels)

    def add(self, block: NDArray[np.float32]) -> None:
        if len(block) != len(self._names):
            return
        means, extremes = block.mean(axis=1), np.array([block.min(axis=1), block.max(axis=1)])
        # Removing a DC offset can raise a peak.
        self._peaks = np.abs([self._peaks, *extremes, *(extremes - means * has_dc_offset(block))]).max(axis=0)
        if len(block) > 1:
            centred = block - means[:, None]
            self._products += np.einsum("it,jt->ij", centred, centred)

    def mix(self) -> tuple[float, ...]:
        """Weights that give the level of the loudest channel, without clipping."""
        peak = self._peaks.max()
        power = np.diag(self._products)
        scale = 1 / max(peak, 1.0)  # Float files and lossy codecs can pass full scale.
        if self._only is not None:
            return tuple(float(scale) * (channel == self._only) for channel in range(len(power)))
        if not power.any():
            return (float(scale / len(power)),) * len(power)

        # By peak, so that a channel whose speaker rarely talks is kept.
        used = (power > 0) & (self._peaks >= _SILENT_PEAK_RATIO * self._peaks[power > 0].max())
        if (full_range := used & (self._names != "LFE")).any():
            used = full_range
        loudest = int(np.argmax(power * used))
        opposed = self._products[loudest] < _OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
        # Surround mixes keep dialogue in the centre, and music and effects around it.
        weights = used * np.where(opposed, -1.0, 1.0) * np.where(self._names == "FC", 1.0, 0.5)
        weights /= np.abs(weights).max() * np.sign(weights[used][0])

        level = np.sqrt(power[loudest] / max(weights @ self._products @ weights, power[loudest]))
        headroom = max(peak, 1.0) / (np.abs(weights) @ self._peaks)
        return tuple(
            round(float(weight), 4) * float(scale) + 0.0 for weight in weights * min(level, headroom)
        )


def mix_down(block: NDArray[np.float32], mix: tuple[float, ...]) -> NDArray[np.float32]:
    if len(block) != len(mix):  # The layout changed part-way through the file.
        return block.mean(axis=0)
    if mix == (1.0,):
        return block[0]
    return sum(channel * np.float32(weight) for channel, weight in zip(block, mix, strict=True))  # type: ignore[return-value]


def has_dc_offset(block: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each channel."""
    offsets = np.abs(block.mean(axis=-1))
    found = (offsets > _LEAST_OFFSET) & (block.shape[-1] >= _SAMPLES_FOR_A_MEAN)
    return np.asarray(found & (offsets > _LEAST_OFFSET_SHARE * block.std(axis=-1)) if found.any() else found)


def without_dc_offset(waves: Iterable[Wave], sample_rate: int) -> Iterator[Wave]:
    """High-pass filtered from the first block that has an offset, so that other recordings stay exact."""
    state = None
    for wave in waves:
        if state is not None or has_dc_offset(wave):
            from scipy.signal import butter, sosfilt, sosfilt_zi

            sections = butter(1, _DC_CUTOFF_HZ, "highpass", fs=sample_rate, output="sos")
            state = sosfilt_zi(sections) * wave[: sample_rate // 20].mean() if state is None else state
            wave, state = sosfilt(sections, wave, zi=state)
        yield wave.astype(np.float32, copy=False)
