"""Fits the voiceprint's centre and whitening: python benchmarks/fit_voiceprint.py DATA"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from speaker_cases import Take, actors, band_limited, read_takes, wave_of

from mosscap_resources.voices.spectrum import measure_frames
from mosscap_resources.voices.voiceprint import PROJECTION_FILE, Doubles, describe, sum_moments

STRETCH_FRAMES = 100
BETWEEN_SPEAKER_SHARE = 0.1
RIDGE = 0.01
CREDIT = "Fitted on CREMA-D (ODbL 1.0; Cao and others, 2014) and FLEURS (CC BY 4.0; Conneau and others)."

Hertz = tuple[float, float]
# The range of the upper cut-off: none, a low sample rate or bit rate, a telephone line.
BANDWIDTHS: tuple[Hertz | None, ...] = (None, (4500, 6200), (3200, 3900))


def stretches(take: Take, cut_off: Hertz | None, rng: np.random.Generator) -> list[Doubles]:
    wave = wave_of(take.path)
    if cut_off:
        low_hz = rng.choice([0, rng.uniform(80, 350)])
        wave = band_limited(wave, low_hz, rng.uniform(*cut_off), rng.uniform(0.03, 0.2))
    spectra = measure_frames(wave)
    floor, top = np.percentile(spectra["db"], [5, 97])
    speech = spectra[spectra["db"] > max(top - 28, floor + 6)]
    parts = np.array_split(speech, max(1, len(speech) // STRETCH_FRAMES))
    return [describe(sum_moments(part)) for part in parts if len(part) > 30]


def scatter(takes: list[Take], cut_off: Hertz | None) -> tuple[Doubles, Doubles, Doubles]:
    """The mean, the covariance within one speaker in one mood, and the whole covariance."""
    rng = np.random.default_rng(0)
    groups = defaultdict(list)
    for take in takes:
        groups[take.speaker, take.emotion] += stretches(take, cut_off, rng)
    rows = [np.array(group) for group in groups.values() if group]
    residuals = np.concatenate([group - group.mean(axis=0) for group in rows])
    everything = np.concatenate(rows)
    within = residuals.T @ residuals / (len(residuals) - len(rows))
    return everything.mean(axis=0), within, np.cov(everything.T)


def fit(takes: list[Take], cut_off: Hertz | None) -> tuple[Doubles, Doubles]:
    """The centre and the whitening."""
    acted_mean, within, acted_total = scatter(actors(takes, "fit"), cut_off)
    read_mean, _, read_total = scatter([take for take in takes if take.corpus == "fleurs"], cut_off)
    # Some of the whole covariance, so that a shared room or microphone does not make two voices one.
    variances, axes = np.linalg.eigh(within + BETWEEN_SPEAKER_SHARE * (acted_total + read_total))
    return (acted_mean + read_mean) / 2, axes / np.sqrt(variances + RIDGE * variances.mean()) @ axes.T


if __name__ == "__main__":
    every_take = read_takes(Path(sys.argv[1]))
    centres, whitenings = zip(*(fit(every_take, cut_off) for cut_off in BANDWIDTHS), strict=True)
    tensors = {"centres": np.array(centres, np.float32), "whitenings": np.array(whitenings, np.float32)}
    save_file(tensors, PROJECTION_FILE, metadata={"credit": CREDIT})
    print(f"Wrote {PROJECTION_FILE}")
