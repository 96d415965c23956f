"""Fits the probe's music head. The data has only five pieces, so more are generated."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from safetensors.numpy import save_file
from scipy import signal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mosscap_assets.fitting.dataset.augmentation import augmented, mix_at_snr
from mosscap_assets.fitting.heads.solvers import predict_out_of_fold
from mosscap_assets.fitting.shipped.corpus import FOLDS, Take, performed_takes, sorted_takes, wave_of
from mosscap_assets.fitting.shipped.waves import trim_silence
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave
from mosscap_resources.scorers.probe.features import encode_layers
from mosscap_resources.scorers.probe.music_head import MUSIC_LAYER, MusicHead, music_features

COMPOSED = "composed"
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))
Random = np.random.Generator

EXAMPLES = 4000
FALSE_POSITIVE_RATE = 0.025
"""A probability of 0.5 is put at this rate. The examples without music are far noisier than a corpus."""
CREDIT = "Fitted on public speech, music and ESC-10, and on generated music. Credit and licences: NOTICE.md."


class MusicExample(NamedTuple):
    wave: Wave
    piece: str | None
    """The music's name, if there is any."""
    under_db: float
    fold: int | None


def build_music_head(data: Path, out: Path) -> None:
    examples = list(music_examples(sorted_takes(data) + performed_takes(data), EXAMPLES))
    features = []
    for start in range(0, len(examples), 100):
        waves = [example.wave for example in examples[start : start + 100]]
        encoded = encode_layers(waves, load_encoder(ComputeSettings()), [MUSIC_LAYER])
        features += [music_features(wave, states) for wave, [states] in zip(waves, encoded, strict=True)]
    save_file(vars(fit_head(examples, np.array(features))), out, {"credit": CREDIT})


def fit_head(examples: Sequence[MusicExample], features: np.ndarray) -> MusicHead:
    """Also prints how often each piece is found by a head that was fitted without it."""
    pieces = np.array([example.piece or "" for example in examples])
    under_db = np.array([example.under_db for example in examples])
    has_music, real = pieces != "", sorted(set(pieces) - {"", COMPOSED})
    folds = np.array(
        [real.index(each.piece) % FOLDS if each.piece in real else each.fold for each in examples]
    )
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.005, max_iter=300))
    log_odds = predict_out_of_fold(
        folds, lambda test: pipeline.fit(features[~test], has_music[~test]).decision_function(features[test])
    ).astype(float)
    threshold = np.quantile(log_odds[~has_music], 1 - FALSE_POSITIVE_RATE)
    for piece in (*real, COMPOSED):
        found, own_db = log_odds[pieces == piece] > threshold, under_db[pieces == piece]
        near, far = found[own_db < 15].mean(), found[own_db > 18].mean()
        print(f"{piece:<18} left out: {near:.0%} found at 4-15 dB under the speech, {far:.0%} at 18-22 dB")

    scaler, model = pipeline.fit(features, has_music)
    weights = model.coef_[0] / scaler.scale_
    intercept = model.intercept_ - weights @ scaler.mean_ - threshold
    return MusicHead(weights.astype(np.float32), intercept.astype(np.float32))


def pieces_of(takes: Sequence[Take]) -> dict[str, Wave]:
    excerpts: dict[str, list[Wave]] = {}
    for take in takes:
        if take.corpus == "music":
            with suppress(BadRecording):  # One excerpt has gaps in its times.
                excerpts.setdefault(take.speaker, []).append(wave_of(take.path))
    return {name: np.concatenate(waves) for name, waves in excerpts.items()}


def sentence(take: Take, rng: Random) -> Wave:
    wave = wave_of(take.path)
    length = int(rng.uniform(1.2, 6) * RATE)
    if len(wave) > 2 * length:
        wave = wave[rng.integers(len(wave) - length) :][:length]
    return np.pad(trim_silence(wave)[:length], (int(0.15 * RATE), int(0.25 * RATE)))


def excerpt(sound: Wave, samples: int, rng: Random, speed: float = 1) -> Wave:
    looped = sound.take(rng.integers(len(sound)) + np.arange(int(samples * speed) + 64), mode="wrap")
    return soxr.resample(looped, RATE * speed, RATE)[:samples]


def music_examples(takes: Sequence[Take], count: int) -> Iterator[MusicExample]:
    """Every other sentence has music. Some of the rest have another sound, which must not pass for it."""
    fitted = [take for take in takes if take.fold is not None]
    pieces = pieces_of(takes)
    corpora: dict[str, list[Take]] = {}
    noises = [take for take in fitted if take.corpus == "esc10" and take.kind == "noise"]
    for take in fitted:
        if take.kind == "speech":
            corpora.setdefault(take.corpus if take.folder != "speech" else "other", []).append(take)
    for seed in range(count):
        rng = np.random.default_rng(seed)
        corpus = corpora[rng.choice(sorted(corpora))]
        take = corpus[rng.integers(len(corpus))]
        wave, piece, under_db = sentence(take, rng), None, rng.uniform(4, 22)
        if rng.random() < 0.2:  # A cartoon's high voice has a tune of its own.
            wave = soxr.resample(wave, RATE * 2 ** rng.uniform(0.2, 1), RATE)
        if seed % 2:
            piece = COMPOSED if rng.random() < 0.45 else str(rng.choice(sorted(pieces)))
            music = composed(rng) if piece == COMPOSED else pieces[piece]
            wave = mix_at_snr(wave, excerpt(music, len(wave), rng, 2 ** rng.uniform(-0.6, 0.6)), under_db)
        elif rng.random() < 0.4:
            noise = hum(rng) if rng.random() < 0.3 else wave_of(noises[rng.integers(len(noises))].path)
            wave = mix_at_snr(wave, excerpt(noise, len(wave), rng), under_db + 6)
        # Edited silence at the edges would tell the two kinds apart by itself.
        wave = mix_at_snr(wave, rng.standard_normal(len(wave)), rng.uniform(35, 70))
        yield MusicExample(augmented(wave, rng) if rng.random() < 0.5 else wave, piece, under_db, take.fold)


def hum(rng: Random) -> Wave:
    orders = np.arange(1, 13)[:, None]
    phases = 2 * np.pi * rng.choice([50, 60, 100, 120]) * orders * np.arange(RATE) / RATE
    return (rng.random(orders.shape) / orders * np.sin(phases)).sum(axis=0).astype(np.float32)


def composed(rng: Random, seconds: float = 8) -> Wave:
    """A random choice among held chords, a bass, a plucked or blown tune, and drums."""
    beat, key, scale = int(RATE * 60 / rng.uniform(60, 150)), rng.uniform(40, 52), SCALES[rng.integers(3)]
    track = np.zeros(int(seconds * RATE) + 8 * beat)
    roots = rng.integers(len(scale), size=len(track) // (4 * beat) + 1)

    def play(every: int, degrees: Sequence[int], octave: int, decay_s: float, wander: int = 1) -> None:
        time, orders = np.arange(2 * every) / RATE, np.arange(1, 9)[:, None]
        timbre = rng.uniform(0.3, 1) * rng.random(orders.shape) / orders ** rng.uniform(0.7, 2.5)
        attack = np.minimum(time / min(decay_s / 20, 0.3), 1)
        shape = attack * np.exp(-time / decay_s) * np.linspace(1, 0, 2 * every)
        time = time + rng.choice([0, 1e-4]) * np.sin(35 * time)
        for start in range(0, int(seconds * RATE), every):
            for degree in degrees:
                octaves, step = divmod(roots[start // (4 * beat)] + degree + rng.integers(wander), len(scale))
                hertz = orders * 440 * 2 ** ((key + scale[step] - 69) / 12 + octave + octaves)
                partials = timbre * (hertz < RATE / 2) * np.sin((2 * np.pi * hertz * time).astype(np.float32))
                track[start : start + 2 * every] += shape * partials.sum(axis=0)

    def drum(every: int, first: int, band_hz: tuple[float, float], decay_s: float) -> None:
        band_pass = signal.butter(2, band_hz, "band", fs=RATE, output="sos")
        hit = signal.sosfilt(band_pass, rng.standard_normal(beat))
        hit *= np.exp(-np.arange(beat) / RATE / decay_s) * rng.uniform(0.3, 1.5) / hit.std()
        for start in range(first, int(seconds * RATE), every):
            track[start : start + beat] += hit

    chords, tune, bass, drums = rng.random(4) < (0.6, 0.6, 0.5, 0.5)
    if chords or not tune:
        play(beat * rng.choice([1, 2, 4]), (0, 2, 4), int(rng.integers(1, 3)), rng.uniform(0.3, 6))
    if tune:
        play(beat // rng.choice([1, 2, 4]), (0,), int(rng.integers(1, 4)), rng.uniform(0.1, 1.5), wander=8)
    if bass:
        play(beat, (0,), 0, rng.uniform(0.2, 1))
    if drums:
        drum(beat * rng.choice([1, 2]), 0, (45, 110), 0.08)
        drum(2 * beat, beat, (200, 5000), 0.06)
        drum(beat // rng.choice([2, 4]), 0, (5000, 7800), 0.02)
    echo = np.r_[1, rng.uniform(0, 0.03) * rng.standard_normal(RATE) * np.geomspace(1, 1e-3, RATE)]
    return signal.fftconvolve(track, echo)[: int(seconds * RATE)].astype(np.float32)
