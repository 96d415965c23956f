"""The power spectra of short frames, which every analysis of speech here starts from."""

import numpy as np
from numpy.typing import NDArray


def powers(frames: NDArray[np.float32], size: int | None = None) -> NDArray[np.float32]:
    """[frames, bins] of tapered frames, padded with zeros to `size`."""
    size = size or frames.shape[1]
    # Unless it has to scale, numpy works in float64, which takes four times as long.
    magnitudes = np.abs(np.fft.rfft(frames, size, norm="forward"))
    magnitudes *= size
    return np.square(magnitudes, out=magnitudes).astype(np.float32, copy=False)
