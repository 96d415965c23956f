"""Fits the linear discriminants that make a speaker embedding of Parakeet's layers and the spectrum."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from safetensors.numpy import save_file

from mosscap_assets.fitting.dataset.augmentation import reverberant
from mosscap_assets.fitting.shipped.corpus import Take, performed_takes, speaker_split
from mosscap_assets.fitting.shipped.waves import trim_ends
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.diarization.embedding import Doubles, projection_input
from mosscap_resources.diarization.segmentation import FRAME_S, measure_frames
from mosscap_resources.diarization.segments import PAUSE_FRAMES, QUIET_DB
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave

CORPORA = ("cremad", "commonvoice", "speechocean", "librispeech")
SIZE = 96
RIDGE = 0.8
EMOTION_WEIGHT = 1.0
"""A change of emotion lasts for many chunks and does not average out, so it counts beyond its variance."""
MAX_WEIGHT = 8
"""No speaker counts for more than this many pieces among the speakers' means."""
CREDIT = (
    "Fitted on CREMA-D (ODbL 1.0; Cao and others, 2014), BanglaSER (CC BY 4.0; Das and others, 2022), Common "
    "Voice (CC0 1.0; Mozilla and its contributors), speechocean762 (CC BY 4.0; Zhang and others, 2021), "
    "LibriSpeech (CC BY 4.0; Panayotov and others, 2015) and LAION's generated voice acting (CC BY 4.0), "
    "through NVIDIA's parakeet-tdt-0.6b-v3 (CC BY 4.0)."
)


def build_projection(data: Path, out: Path) -> None:
    takes = [take for corpus in CORPORA for take in speaker_split(data, corpus, "fit")]
    sources, features = [], []
    for batch in np.array_split(np.array(takes + performed_takes(data)), 50):
        pieces = [(take, wave) for take in batch for wave in pieces_of(take)]
        sources += [take for take, _ in pieces]
        job = projection_input([wave for _, wave in pieces], ComputeSettings())
        features.append(ModelClient.local(ComputeSettings()).run(job))
    print(f"{len(sources):,} pieces by {len({take.speaker for take in sources})} speakers")
    save_file(fit_discriminants(np.concatenate(features), sources), out, {"credit": CREDIT})


def pieces_of(take: Take) -> list[Wave]:
    """The take without its pauses, in pieces of one to three seconds: once clean, once through channels."""
    rng = np.random.default_rng(zlib.crc32(take.path.name.encode()))
    spectra = measure_frames(trim_ends(load_audio(take.path)))
    loud = spectra["db"] > np.quantile(spectra["db"], 0.95) - QUIET_DB
    frames = spectra["samples"][np.convolve(loud, np.ones(PAUSE_FRAMES), "same") > 0]

    def cut() -> list[Wave]:
        count = max(1, round(len(frames) * FRAME_S / rng.uniform(1.2, 2.4)))
        return [part.ravel() for part in np.array_split(frames, count) if len(part) * FRAME_S > 0.4]

    return cut() + [through_a_channel(part, rng) for part in cut()]


def through_a_channel(wave: Wave, rng: np.random.Generator) -> Wave:
    """Each piece gets its own channel, so that two people on one line or in one room do not seem alike."""
    channel = rng.random()
    if channel < 0.15:
        return _band_limited(wave, rng.uniform(60, 300), rng.choice([3500, 3800, 5000]))
    if channel < 0.35:
        wave = reverberant(wave, rng.uniform(0.2, 0.6), rng)[: len(wave)]
        return wave + np.float32(wave.std() / 30) * rng.standard_normal(len(wave), np.float32)
    return wave


def _band_limited(wave: Wave, low_hz: float, high_hz: float) -> Wave:
    size = 2 ** len(wave).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / MODEL_SAMPLE_RATE)
    db = np.interp(hertz, [low_hz / 3, low_hz, high_hz, high_hz * 1.1], [-30, 0, 0, -90])
    return np.fft.irfft(np.fft.rfft(wave, size) * 10 ** (db / 20))[: len(wave)].astype(np.float32)


def fit_discriminants(features: Floats, takes: Sequence[Take]) -> dict[str, Floats]:
    """Linear discriminants, scaled so that a speaker's pieces vary by 1 along each.

    Many of the generated takes share a voice, so they show only how one voice varies.
    """
    is_person = np.array([take.corpus != "characters" for take in takes])
    centre = features[is_person].mean(axis=0, dtype=float)
    means, speaker_of, counts = _group_means(features - centre, [take.speaker for take in takes])
    residuals, people = features - centre - means[speaker_of], np.unique(speaker_of[is_person])
    within = np.cov(residuals.T, ddof=len(counts))
    between = np.cov(means[people].T, aweights=np.minimum(counts[people], MAX_WEIGHT))
    acted = [at for at, take in enumerate(takes) if take.emotion]
    emotions = _group_means(residuals[acted], [f"{takes[at].speaker} {takes[at].emotion}" for at in acted])[0]
    nuisance = within + EMOTION_WEIGHT * np.cov(emotions.T) + RIDGE * np.diag(np.diag(within))
    _, axes = scipy.linalg.eigh(between, nuisance)
    axes = axes[:, ::-1][:, :SIZE]
    axes /= np.sqrt(np.diag(axes.T @ within @ axes))
    fitted = {"centre": centre, "axes": axes, "between": np.diag(axes.T @ between @ axes)}
    return {name: np.ascontiguousarray(values, np.float32) for name, values in fitted.items()}


def _group_means(rows: Doubles, names: Sequence[str]) -> tuple[Doubles, NDArray[np.intp], NDArray[np.intp]]:
    """With each row's group, and the groups' sizes."""
    _, group_of, counts = np.unique(names, return_inverse=True, return_counts=True)
    return np.stack([rows[group_of == each].mean(axis=0) for each in range(len(counts))]), group_of, counts
