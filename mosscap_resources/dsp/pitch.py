"""Short-time analysis of a sentence: spectrum, level, pitch and voicing every 10 ms."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import level_db
from mosscap_resources.dsp.spectra import HOP, pad_to, spectrogram
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

FRAMES_PER_SECOND = MODEL_SAMPLE_RATE // HOP
WINDOW = 640  # 40 ms holds two periods of the lowest pitch
FFT_SIZE = 1024
FREQUENCIES = np.fft.rfftfreq(FFT_SIZE, 1 / MODEL_SAMPLE_RATE).astype(np.float32)
POWER_FLOOR = 1e-4  # about 70 dB under the unit-power speech that is analysed

_HANN = np.hanning(WINDOW).astype(np.float32)
_LAGS = np.arange(MODEL_SAMPLE_RATE // 700, MODEL_SAMPLE_RATE // 60 + 1)
_LAG_OCTAVES = np.log2(_LAGS).astype(np.float32)
_WINDOW_OVERLAP = (np.correlate(_HANN, _HANN, "full")[WINDOW - 1 :] / (_HANN @ _HANN)).astype(np.float32)
_VOICE_BAND = np.interp(FREQUENCIES, [50, 90, 1500, 3500], [0, 1, 1, 0]).astype(np.float32)
_ACTIVE_RANGE_DB = 28


@dataclass(frozen=True)
class PitchFrames:
    power: NDArray[np.float32]
    """One row a frame, one column per FREQUENCIES. The sentence's gain is divided out."""
    level_db: NDArray[np.float32]
    active: NDArray[np.bool_]
    """Frames loud enough to be speech; there is always at least one."""
    pitch_hz: NDArray[np.float32]
    """Meaningful only where `voiced`."""
    periodicity: NDArray[np.float32]
    """The share of the voice band's power that repeats at the pitch, 0 to 1."""
    ripple: NDArray[np.float32]
    """How sharply harmonics stand out of the spectrum, whatever its formants."""
    voiced: NDArray[np.bool_]


def analyse_frames(wave: Wave) -> PitchFrames:
    power = _power_spectra(wave)
    levels = level_db(power[:, FREQUENCIES > 70])
    active = levels >= np.percentile(levels, 95) - _ACTIVE_RANGE_DB

    # Flattening the spectrum keeps a whisper's sharp formants from passing for a pitch.
    flattened = _autocorrelation(np.sqrt(power) * _VOICE_BAND)
    plain = _autocorrelation(power * _VOICE_BAND) / _WINDOW_OVERLAP[: flattened.shape[1]]
    rows = np.arange(len(power))

    def pick(prior: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        lag = _LAGS[np.argmax(np.where(is_peak, height + prior, -9), axis=1)]
        return lag, active & (flattened[rows, lag] > 0.22) & (plain[rows, lag] > 0.5)

    height = flattened[:, _LAGS]
    is_peak = (height > flattened[:, _LAGS - 1]) & (height >= flattened[:, _LAGS + 1])
    height /= np.sqrt(_WINDOW_OVERLAP[_LAGS])
    lag, voiced = pick(np.zeros_like(_LAG_OCTAVES))
    if voiced.any():  # A second pass penalises octave jumps from the median pitch.
        leap = np.abs(_LAG_OCTAVES - np.median(np.log2(lag[voiced])))
        lag, voiced = pick(-0.3 * np.maximum(leap - 0.5, 0))

    before, at, after = (flattened[rows, lag + step] for step in (-1, 0, 1))
    shift = np.clip(0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-6), -0.5, 0.5)
    pitch_hz = (MODEL_SAMPLE_RATE / (lag + shift)).astype(np.float32)
    periodicity = np.clip(plain[rows, lag], 0, 1)
    return PitchFrames(power, levels, active, pitch_hz, periodicity, at, _sustained(voiced, pitch_hz))


def _power_spectra(wave: Wave) -> NDArray[np.float32]:
    wave = pad_to(wave, WINDOW + 3 * HOP)
    wave = wave - wave.mean()
    return spectrogram(wave / (wave.std() + np.float32(1e-9)), _HANN, size=FFT_SIZE) + np.float32(POWER_FLOOR)


def _autocorrelation(spectra: NDArray[np.float32]) -> NDArray[np.float32]:
    lagged = np.fft.irfft(spectra.astype(np.complex64))[:, : _LAGS[-1] + 2]
    return (lagged / lagged[:, :1]).astype(np.float32, copy=False)


def _sustained(voiced: NDArray[np.bool_], pitch_hz: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Keep runs of four frames with a continuous pitch: noise looks periodic only briefly."""
    linked = voiced[1:] & voiced[:-1] & (np.abs(np.diff(np.log2(pitch_hz))) < 0.12)
    run_starts = sliding_window_view(linked, 3).all(axis=1)
    return np.convolve(run_starts, np.ones(4)) > 0
