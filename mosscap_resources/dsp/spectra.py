"""The power spectra of short frames, which every analysis of speech here starts from."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

HOP = 160


def power_spectrum(frames: NDArray[np.float32], size: int | None = None) -> NDArray[np.float32]:
    """[frames, bins] of tapered frames, padded with zeros to `size`."""
    size = size or frames.shape[1]
    # Unless it has to scale, numpy works in float64, which takes four times as long.
    magnitudes = np.abs(np.fft.rfft(frames, size, norm="forward"))
    magnitudes *= size
    return np.square(magnitudes, out=magnitudes).astype(np.float32, copy=False)


def power_spectra(padded: Wave, window: NDArray[np.float32], frames: int) -> NDArray[np.float32]:
    """[frames, bins], one frame every HOP samples."""
    return power_spectrum(sliding_window_view(padded, len(window))[::HOP][:frames] * window)


def mel_filters(fft_size: int, bands: int) -> NDArray[np.float32]:
    """[bins, bands]: Slaney's area-normalised triangles, linear below 1 kHz and logarithmic above."""
    knee, step = 15.0, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(MODEL_SAMPLE_RATE / 2000) / step, bands + 2)
    edges = np.where(mels < knee, mels * 1000 / knee, 1000 * np.exp((mels - knee) * step))
    bins = np.fft.rfftfreq(fft_size, 1 / MODEL_SAMPLE_RATE)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.stack(triangles, axis=1) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)
