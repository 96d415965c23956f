"""Re-recording a clip in software, so that a head cannot learn the microphone, room or codec."""

import io

import numpy as np
import soundfile
from scipy import linalg, signal

from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave


def augmented(wave: Wave, rng: np.random.Generator) -> Wave:
    """The same delivery in another set-up. Gain is left alone: the features divide it out."""
    if rng.random() < 0.35:
        wave = _add_reverb(wave, rng)
    wave = _equalize(wave, rng)
    draw = rng.random()
    if draw < 0.55:
        wave = _add_coloured_noise(wave, rng)
    elif draw < 0.85:
        wave = _denoise(wave)
    wave = (wave * 0.7 / (np.abs(wave).max() + 1e-9)).astype(np.float32)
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
    out = signal.sosfilt(
        signal.butter(2, rng.uniform(200, 700), "high", fs=MODEL_SAMPLE_RATE, output="sos"), out
    )
    return (out * 0.7 / (np.abs(out).max() + 1e-9)).astype(np.float32)


def _add_reverb(wave: Wave, rng: np.random.Generator) -> Wave:
    length = int(rng.uniform(0.15, 0.6) * MODEL_SAMPLE_RATE)
    tail = rng.standard_normal(length) * np.geomspace(1, 1e-3, length)
    response = tail / np.linalg.norm(tail) * 10 ** (-rng.uniform(4, 16) / 20)
    response[0] = 1
    return signal.fftconvolve(wave, response)[: len(wave)]


def _equalize(wave: Wave, rng: np.random.Generator) -> Wave:
    hz = np.array([0, 100, 250, 600, 1500, 3400, 4200, 6000, 8000])
    gain_db = rng.normal(0, 3, len(hz))
    if rng.random() < 0.12:  # a telephone
        gain_db -= [40, 25, 3, 0, 0, 3, 45, 60, 60]
    return signal.fftconvolve(
        wave, signal.firwin2(257, hz, 10 ** (gain_db / 20), fs=MODEL_SAMPLE_RATE), "same"
    )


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
