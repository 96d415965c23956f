"""Framing, power spectra and mel filters, in NumPy so that a CPU run needs no torch."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave

HOP = 160
"""10 ms at the models' sample rate."""

_SLANEY_KNEE, _SLANEY_STEP = 15.0, np.log(6.4) / 27


class MelScale(NamedTuple):
    to_mel: Callable[[Any], Any]
    to_hz: Callable[[Any], Any]


SLANEY = MelScale(
    lambda hz: hz * _SLANEY_KNEE / 1000 if hz < 1000 else _SLANEY_KNEE + np.log(hz / 1000) / _SLANEY_STEP,
    lambda mel: np.where(
        mel < _SLANEY_KNEE, mel * 1000 / _SLANEY_KNEE, 1000 * np.exp((mel - _SLANEY_KNEE) * _SLANEY_STEP)
    ),
)
"""Linear below 1 kHz and logarithmic above."""


def log_scale(corner_hz: float) -> MelScale:
    """HTK and Kaldi have their corner at 700 Hz."""
    return MelScale(lambda hz: np.log1p(hz / corner_hz), lambda mel: corner_hz * np.expm1(mel))


def pad_to(wave: Wave, samples: int) -> Wave:
    """Append zeros to a wave that is shorter than `samples`."""
    return np.pad(wave, (0, max(0, samples - len(wave))))


def centred_windows(values: NDArray[np.floating], width: int) -> NDArray[np.floating]:
    """[frames, ..., width]: the frames around each frame. The first and last are repeated at the edges."""
    padding = [(width // 2, width // 2)] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, mode="edge"), width, axis=0)


def power_spectrum(frames: Floats, size: int | None = None) -> Floats:
    """[..., bins] of windowed frames [..., samples], which are padded with zeros to `size`."""
    size = size or frames.shape[-1]
    # Unless it has to scale, numpy works in float64, which takes four times as long.
    magnitudes = np.abs(np.fft.rfft(frames, size, norm="forward"))
    magnitudes *= size
    return np.square(magnitudes, out=magnitudes).astype(np.float32, copy=False)


def spectrogram(wave: Floats, window: Floats, hop: int = HOP, size: int | None = None) -> Floats:
    """[..., frames, bins] of every whole frame of [..., samples]."""
    return power_spectrum(sliding_window_view(wave, len(window), axis=-1)[..., ::hop, :] * window, size)


@cache
def mel_filters(
    fft_size: int,
    bands: int,
    scale: MelScale = SLANEY,
    range_hz: tuple[float, float] = (0, MODEL_SAMPLE_RATE / 2),
    *,
    kaldi: bool = False,
) -> NDArray[np.float64]:
    """[bins, bands] triangles of equal area in Hz. Kaldi's are triangles in mels, with a peak of 1."""
    edges = np.linspace(scale.to_mel(range_hz[0]), scale.to_mel(range_hz[1]), bands + 2)
    bins = np.fft.rfftfreq(fft_size, 1 / MODEL_SAMPLE_RATE)
    edges, bins = (edges, scale.to_mel(bins)) if kaldi else (scale.to_hz(edges), bins)
    triangles = np.stack(
        [np.interp(bins, three, [0, 1, 0]) for three in sliding_window_view(edges, 3)], axis=1
    )
    return triangles if kaldi else triangles * 2 / (edges[2:] - edges[:-2])
