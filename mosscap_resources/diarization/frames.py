"""The loudness and samples of each frame, on the segmentation network's frame grid."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.dsp.spectra import power_spectrum
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave

FRAME_STEP = 270
FRAME_SPAN = 991
FRAME_S = FRAME_STEP / MODEL_SAMPLE_RATE

BANDS = 64
ANALYSIS_SAMPLES = 640
FFT_SAMPLES = 1024

AudioFrames = NDArray[np.void]
AUDIO_FRAME = np.dtype([("db", "f4"), ("samples", "f4", FRAME_STEP)])

TAPER = np.hanning(ANALYSIS_SAMPLES).astype(np.float32)


def frame_time(frame: int) -> float:
    """When a frame's share of the audio starts."""
    return (frame * FRAME_STEP + (FRAME_SPAN - FRAME_STEP) / 2) / MODEL_SAMPLE_RATE


def measure_frames(wave: Wave) -> AudioFrames:
    margin = (FRAME_SPAN - ANALYSIS_SAMPLES) // 2
    frames = sliding_window_view(wave, FRAME_SPAN)[::FRAME_STEP, margin : margin + ANALYSIS_SAMPLES]
    power = power_spectrum((frames - frames.mean(axis=1, keepdims=True)) * TAPER, FFT_SAMPLES)
    # Not a matrix product: that would wake the BLAS threads, which then spin beside the models.
    level = np.einsum("fb,b->f", power, BIN_WEIGHTS) + 1e-12

    audio = np.empty(len(frames), AUDIO_FRAME)
    audio["db"] = 10 * np.log10(level)
    audio["samples"] = frames[:, (ANALYSIS_SAMPLES - FRAME_STEP) // 2 :][:, :FRAME_STEP]
    return audio


def _bin_weights() -> Floats:
    """They give the mean of the mel bands, less the two that hold hum."""
    hertz = np.fft.rfftfreq(FFT_SAMPLES, 1 / MODEL_SAMPLE_RATE)
    edges = 1000 * np.expm1(np.linspace(np.log1p(0.05), np.log1p(7.6), BANDS + 2))
    bands = np.stack([np.interp(hertz, three, [0, 1, 0]) for three in sliding_window_view(edges[2:], 3)])
    return np.asarray((bands / bands.sum(axis=1, keepdims=True)).mean(axis=0), np.float32)


BIN_WEIGHTS = _bin_weights()
