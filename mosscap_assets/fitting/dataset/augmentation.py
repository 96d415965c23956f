"""Data augmentation, so that a model cannot learn the microphone, room or codec."""

import io

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import linalg, signal

from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave


def augmented(wave: Wave, rng: np.random.Generator) -> Wave:
    """The same delivery under other recording conditions. Gain is not varied, as the features ignore it."""
    if rng.random() < 0.35:
        wave = _add_reverb(wave, rng)
    wave = _equalize(wave, rng)
    draw = rng.random()
    if draw < 0.55:
        wave = _add_coloured_noise(wave, rng)
    elif draw < 0.85:
        wave = _denoise(wave)
    wave = _normalize_peak(wave)
    return _transcode(wave, rng) if rng.random() < 0.5 else wave


def whispered(wave: Wave, rng: np.random.Generator) -> Wave:
    """Noise through the clip's own vocal-tract filter (LPC), without the low end that voicing supplies."""
    size, hop, order = 512, 128, 18
    window = signal.get_window("hann", size)
    sharpened = np.pad(signal.lfilter([1, -0.97], 1, wave), size)
    noise = rng.standard_normal(len(sharpened))
    # Smoothing the spectrum keeps the filter from ringing at a high voice's harmonics.
    smoothing = np.exp(-0.5 * (2 * np.pi * 90 * np.arange(order + 1) / MODEL_SAMPLE_RATE) ** 2)
    out = np.zeros(len(sharpened))
    for start in range(0, len(sharpened) - size, hop):
        frame = slice(start, start + size)
        spectrum = np.abs(np.fft.rfft(sharpened[frame] * window, 2 * size)) ** 2
        lags = np.fft.irfft(spectrum)[: order + 1] * smoothing
        lags[0] = lags[0] * 1.0001 + 1e-12
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        gain = np.sqrt(max(lags[0] - predictor @ lags[1:], 0))
        out[frame] += window * signal.lfilter([gain], np.r_[1, -predictor], noise[frame])
    out = signal.lfilter([1], [1, -rng.uniform(0.3, 0.9)], out[size:-size])
    high_pass = signal.butter(2, rng.uniform(200, 700), "high", fs=MODEL_SAMPLE_RATE, output="sos")
    return _normalize_peak(signal.sosfilt(high_pass, out))


def reverberant(wave: Wave, reverb_s: float, rng: np.random.Generator) -> Wave:
    """The wave in a room whose echo is as strong as the voice, and dies away in `reverb_s`."""
    response = _echo(reverb_s, rng)
    response[0] = 1
    return (signal.fftconvolve(wave, response) / 2).astype(np.float32)


def mix_at_snr(speech: Wave, noise: NDArray[np.floating], snr_db: float) -> Wave:
    return (speech + noise * speech.std() / (noise.std() + 1e-9) * 10 ** (-snr_db / 20)).astype(np.float32)


def _normalize_peak(wave: Wave) -> Wave:
    return (wave * 0.7 / (np.abs(wave).max() + 1e-9)).astype(np.float32)


def _echo(seconds: float, rng: np.random.Generator) -> NDArray[np.float64]:
    """An impulse response of unit energy that decays by 60 dB."""
    length = int(seconds * MODEL_SAMPLE_RATE)
    tail = rng.standard_normal(length) * np.geomspace(1, 1e-3, length)
    return tail / np.linalg.norm(tail)


def _add_reverb(wave: Wave, rng: np.random.Generator) -> Wave:
    response = _echo(rng.uniform(0.15, 0.6), rng) * 10 ** (-rng.uniform(4, 16) / 20)
    response[0] = 1
    return signal.fftconvolve(wave, response)[: len(wave)]


def _equalize(wave: Wave, rng: np.random.Generator) -> Wave:
    hz = np.array([0, 100, 250, 600, 1500, 3400, 4200, 6000, 8000])
    gain_db = rng.normal(0, 3, len(hz))
    if rng.random() < 0.12:  # a telephone
        gain_db -= [40, 25, 3, 0, 0, 3, 45, 60, 60]
    response = signal.firwin2(257, hz, 10 ** (gain_db / 20), fs=MODEL_SAMPLE_RATE)
    return signal.fftconvolve(wave, response, "same")


def _add_coloured_noise(wave: Wave, rng: np.random.Generator) -> Wave:
    noise = signal.lfilter([1], [1, -rng.uniform(0, 0.99)], rng.standard_normal(len(wave)))
    return wave + noise * wave.std() / noise.std() * 10 ** (-rng.uniform(15, 45) / 20)


def _denoise(wave: Wave) -> Wave:
    """Spectral subtraction, so that noisy sets are also heard as if from a studio."""
    transform = signal.ShortTimeFFT.from_window("hann", MODEL_SAMPLE_RATE, 512, 384)
    spectra = transform.stft(wave)
    power = np.abs(spectra) ** 2 + 1e-12
    floor = 6 * np.percentile(power, 15, axis=1, keepdims=True)
    smoothed = signal.convolve2d(power, np.full((3, 3), 1 / 9), "same")
    return transform.istft(spectra * np.maximum(1 - floor / smoothed, 0.05), k1=len(wave))


def _transcode(wave: Wave, rng: np.random.Generator) -> Wave:
    coded = io.BytesIO()
    container, codec = ("MP3", "MPEG_LAYER_III") if rng.random() < 0.5 else ("OGG", "VORBIS")
    level = rng.uniform(0.5, 0.95)
    soundfile.write(coded, wave, MODEL_SAMPLE_RATE, codec, format=container, compression_level=level)
    coded.seek(0)
    return soundfile.read(coded, dtype="float32")[0]
