"""Trimming and levelling takes, so that they can be spliced into new recordings."""

import numpy as np
from scipy import signal

from mosscap_resources.dsp.levels import frame_power, level_db
from mosscap_resources.dsp.spectra import HOP
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave


def levels_db(wave: Wave) -> np.ndarray:
    """The level of every 10 ms, without rumble."""
    wave = signal.sosfilt(signal.butter(2, 150, "high", fs=RATE, output="sos"), wave)
    return level_db(np.square(wave[: len(wave) // HOP * HOP]).reshape(-1, HOP), HOP)


def loud_db(wave: Wave) -> float:
    levels = levels_db(wave)
    return float(np.percentile(levels[levels > levels.max() - 30], 80))


def trim_silence(wave: Wave, under_db: float = 30) -> Wave:
    """Keeps a short, faded margin, so that a burst does not start with a click."""
    levels = levels_db(wave)
    threshold = max(loud_db(wave) - under_db, min(np.percentile(levels, 5) + 8, loud_db(wave) - 15))
    over = np.flatnonzero(levels > threshold)
    return faded(wave[max(over[0] - 2, 0) * HOP : (over[-1] + 4) * HOP])


def faded(wave: Wave) -> Wave:
    ramp = np.minimum(np.arange(len(wave)) / HOP, 1)
    return (wave * ramp * ramp[::-1]).astype(np.float32)


def at_level(wave: Wave, target_db: float) -> Wave:
    return wave * np.float32(10 ** ((target_db - loud_db(wave)) / 20))


def room_tone(speech: Wave, samples: int, rng: np.random.Generator, one_in: int = 20) -> Wave:
    """Noise with the spectrum and level of the quietest moments of `speech`."""
    _, _, power = signal.spectrogram(speech, nperseg=512, scaling="density")
    quietest = power[:, np.argsort(power.sum(axis=0))[: max(2, power.shape[1] // one_in)]].mean(axis=1)
    spectrum = np.fft.rfft(rng.standard_normal(samples))
    gains = np.interp(np.linspace(0, 1, len(spectrum)), np.linspace(0, 1, len(quietest)), quietest / 2)
    return np.fft.irfft(spectrum * np.sqrt(gains), samples).astype(np.float32)


def trim_ends(wave: Wave) -> Wave:
    """Keeps no margin, so that a gap of 0.1 s between two takes really is that short."""
    step = RATE // 50
    level = np.sqrt(frame_power(wave[: len(wave) // step * step], step))
    loud = np.flatnonzero(level > max(level.max() / 30, min(np.quantile(level, 0.1) * 2, level.max() / 5)))
    return wave[loud[0] * step : (loud[-1] + 1) * step]
