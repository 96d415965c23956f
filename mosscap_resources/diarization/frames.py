"""The loudness and samples of each frame, on the segmentation network's frame grid."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import level_db
from mosscap_resources.dsp.spectra import log_scale, mel_filters, power_spectrum
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

FRAME_STEP = 270
FRAME_SPAN = 991
FRAME_S = FRAME_STEP / MODEL_SAMPLE_RATE

BANDS = 64
ANALYSIS_SAMPLES = 640
FFT_SAMPLES = 1024

AudioFrames = NDArray[np.void]
AUDIO_FRAME = np.dtype([("db", "f4"), ("samples", "f4", FRAME_STEP)])

TAPER = np.hanning(ANALYSIS_SAMPLES).astype(np.float32)


# A frame's level is the mean of its mel bands, less the two that hold hum.
_FILTERS = mel_filters(FFT_SAMPLES, BANDS, log_scale(1000), (50, 7600))[:, 2:]
_BIN_WEIGHTS = (_FILTERS / _FILTERS.sum(axis=0)).mean(axis=1).astype(np.float32)


def frame_time(frame: int) -> float:
    """When a frame's share of the audio starts."""
    return (frame * FRAME_STEP + (FRAME_SPAN - FRAME_STEP) / 2) / MODEL_SAMPLE_RATE


def measure_frames(wave: Wave) -> AudioFrames:
    margin = (FRAME_SPAN - ANALYSIS_SAMPLES) // 2
    frames = sliding_window_view(wave, FRAME_SPAN)[::FRAME_STEP, margin : margin + ANALYSIS_SAMPLES]
    power = power_spectrum((frames - frames.mean(axis=1, keepdims=True)) * TAPER, FFT_SAMPLES)

    audio = np.empty(len(frames), AUDIO_FRAME)
    audio["db"] = level_db(power * _BIN_WEIGHTS)
    audio["samples"] = frames[:, (ANALYSIS_SAMPLES - FRAME_STEP) // 2 :][:, :FRAME_STEP]
    return audio
