"""Fits the probe's burst head, on scenes of bursts and their look-alikes beside real speech."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LogisticRegression

from mosscap_assets.fitting.dataset.augmentation import augmented, whispered
from mosscap_assets.fitting.shipped.corpus import FOLDS, Take, sorted_takes, wave_of
from mosscap_assets.fitting.shipped.waves import at_level, faded, levels_db, loud_db, room_tone, trim_silence
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.dsp.spectra import HOP
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import BURSTS, NOISE, SOUNDS, SPEECH
from mosscap_resources.scorers.probe.burst_head import STEP, BurstHead, frame_features
from mosscap_resources.scorers.probe.features import FEATURES_ID, encode

UNLABELLED = -1
SPEECH_DB = -26.0
SCENES, PLAIN_SCENES, LONE_SOUNDS = 90, 70, 40
"""These are the counts in each fold."""
SOUND_SHARES = {
    "laughter": 0.2,
    "cough": 0.13,
    "throat_clearing": 0.1,
    "sneeze": 0.1,
    "noise": 0.25,
    "breath": 0.1,
    "scrap": 0.12,
}
SPEECH_SHARES = {
    "commonvoice": 0.3,
    "cremad": 0.28,
    "speechocean": 0.17,
    "librispeech": 0.15,
    "dcase2016": 0.04,
    "ami": 0.04,
    "mfa": 0.02,
}

INVERSE_PENALTY = 0.0007
BURST_WEIGHT, NOISE_WEIGHT = 4.0, 3.0
CREDIT = "Fitted on DCASE 2016 task 2, ESC-10 and public speech and music. Credit and licences: NOTICE.md."


class Scene(NamedTuple):
    wave: Wave
    labels: np.ndarray
    """An index into SOUNDS for every 10 ms. Room tone and breath count as speech."""


def build_burst_head(data: Path, out: Path, cache: Path) -> None:
    takes = [take for take in sorted_takes(data) if take.fold is not None]
    scenes = []
    for fold in range(FOLDS):
        make = _SceneGenerator([take for take in takes if take.fold == fold], np.random.default_rng(fold))
        kinds = [make.with_sounds] * SCENES + [make.plain] * PLAIN_SCENES + [make.alone] * LONE_SOUNDS
        scenes += [scene() for scene in kinds]
    credits = [CREDIT, *sorted({take.credit for take in takes if take.credit})]
    fit_head(scenes, _encoded(scenes, cache / "bursts")).save(out, "\n".join(credits))


class _SceneGenerator:
    def __init__(self, takes: Sequence[Take], rng: np.random.Generator) -> None:
        self._takes, self._rng = takes, rng

    def plain(self) -> Scene:
        wave = self._piece(trim_silence(self._speech(), 40), self._rng.choice([0.5, 1.5, 3, 4, 4]))
        if self._rng.random() < 0.08:
            wave = whispered(wave, self._rng)
        return self._recorded(wave, np.full(len(wave) // HOP, SOUNDS.index(SPEECH)))

    def with_sounds(self) -> Scene:
        rng = self._rng
        whole = at_level(self._speech(), SPEECH_DB)
        speech = trim_silence(whole)
        parts = []
        for _ in range(rng.integers(1, 4)):
            if rng.random() < 0.8:
                parts += [(self._piece(speech, rng.uniform(0.5, 1.6)), SPEECH), self._gap()]
            parts += [self._sound(speech), self._gap()]
        parts.append((self._piece(speech, rng.uniform(0.6, 2.0)), SPEECH))
        return self._in_its_room(parts, whole)

    def alone(self) -> Scene:
        """A sound by itself, as it is cut out when the ASR takes it for a word."""
        whole = at_level(self._speech(), SPEECH_DB)
        margin = np.zeros(RATE // 6, np.float32), SPEECH
        return self._in_its_room([margin, self._sound(trim_silence(whole)), margin], whole)

    def _in_its_room(self, parts: Sequence[tuple[Wave, str]], speech: Wave) -> Scene:
        parts = [(wave[: len(wave) // HOP * HOP], kind) for wave, kind in parts]
        wave = np.concatenate([wave for wave, _ in parts])
        if self._rng.random() < 0.85:
            wave = wave + room_tone(speech, len(wave), self._rng)
        return self._recorded(wave, np.concatenate([_labels(*part) for part in parts]))

    def _sound(self, speech: Wave) -> tuple[Wave, str]:
        rng = self._rng
        kind = str(rng.choice(list(SOUND_SHARES), p=list(SOUND_SHARES.values())))
        if kind == "breath":
            return at_level(self._breath(), SPEECH_DB + rng.uniform(-22, -4)), SPEECH
        if kind == "scrap":
            scrap = self._piece(speech, rng.uniform(0.15, 0.6))
            return at_level(scrap, SPEECH_DB + rng.uniform(-10, 6)), SPEECH
        wave = trim_silence(self._one([take for take in self._takes if take.kind == kind]))
        # There are few bursts, from fewer people, and a change of speed sounds like another person.
        wave = soxr.resample(wave, RATE, RATE * 2 ** rng.uniform(-0.45, 0.45))
        seconds = rng.uniform(0.6, 1.6) if kind == NOISE else rng.uniform(0.8, 2.5)
        wave = trim_silence(self._piece(wave, seconds))
        if rng.random() < 0.5:
            wave = augmented(wave, rng)
        return at_level(wave, SPEECH_DB + rng.uniform(-14, 8)), kind

    def _breath(self) -> Wave:
        """The liveliest pause of an audiobook reading, which is nearly always a breath."""
        wave = self._one([take for take in self._takes if take.corpus == "librispeech"])
        windows = sliding_window_view(levels_db(wave), int(self._rng.integers(25, 50)))
        over = np.maximum(windows.max(axis=1) - (loud_db(wave) - 18), 0)
        first = int(np.argmax(np.median(windows, axis=1) - 10 * over))
        return faded(wave[first * HOP : (first + windows.shape[1]) * HOP])

    def _speech(self) -> Wave:
        spoken = [take for take in self._takes if take.kind == SPEECH]
        present = {take.corpus for take in spoken}
        shares = {name: share for name, share in SPEECH_SHARES.items() if name in present}
        corpus = self._rng.choice(list(shares), p=np.divide(list(shares.values()), sum(shares.values())))
        return self._one([take for take in spoken if take.corpus == corpus])

    def _one(self, takes: Sequence[Take]) -> Wave:
        return wave_of(takes[int(self._rng.integers(len(takes)))].path)

    def _piece(self, wave: Wave, seconds: float) -> Wave:
        """The loudest of three random pieces, so that it is seldom only silence."""
        length = round(seconds * RATE)
        starts = self._rng.integers(max(len(wave) - length, 0) + 1, size=3)
        return faded(max((wave[start : start + length] for start in starts), key=np.std))

    def _gap(self) -> tuple[Wave, str]:
        seconds = self._rng.uniform(0.1, 0.7) if self._rng.random() < 0.7 else self._rng.uniform(0.01, 0.06)
        return np.zeros(round(seconds * RATE), np.float32), SPEECH

    def _recorded(self, wave: Wave, labels: np.ndarray) -> Scene:
        return Scene(augmented(wave, self._rng) if self._rng.random() < 0.6 else wave, labels)


def _labels(wave: Wave, kind: str) -> np.ndarray:
    """The quiet between a laugh's pulses is neither the laugh nor its absence."""
    labels = np.full(len(wave) // HOP, SOUNDS.index(kind))
    if kind in (*BURSTS, NOISE):
        labels[levels_db(wave) < loud_db(wave) - 22] = UNLABELLED
    return labels


def _encoded(scenes: Sequence[Scene], cache: Path) -> list[np.ndarray]:
    cache.mkdir(parents=True, exist_ok=True)
    hashes = (hashlib.sha256(FEATURES_ID.encode() + scene.wave.tobytes()) for scene in scenes)
    paths = [cache / f"{each.hexdigest()}.npy" for each in hashes]
    if missing := {path: scene.wave for path, scene in zip(paths, scenes, strict=True) if not path.exists()}:
        encoded = encode(list(missing.values()), load_encoder(ComputeSettings()))
        for path, states in zip(missing, encoded, strict=True):
            np.save(path, states.astype(np.float16))
    return [np.load(path).astype(np.float32) for path in paths]


def fit_head(scenes: Sequence[Scene], states: Sequence[np.ndarray]) -> BurstHead:
    pairs = zip(scenes, states, strict=True)
    labels = np.concatenate(
        [scene.labels.take(np.arange(len(own)) * STEP, mode="clip") for scene, own in pairs]
    )
    known = labels != UNLABELLED
    features = np.concatenate([frame_features(each) for each in states])[known]
    head = BurstHead(features.mean(axis=0), features.std(axis=0), *np.empty((2, 0), np.float32))
    weights = {0: 1.0, 1: NOISE_WEIGHT} | {SOUNDS.index(name): BURST_WEIGHT for name in BURSTS}
    model = LogisticRegression(C=INVERSE_PENALTY, class_weight=weights, max_iter=300)
    model.fit(head.standardised(features), labels[known])
    return replace(head, weights=model.coef_, intercepts=model.intercept_)
