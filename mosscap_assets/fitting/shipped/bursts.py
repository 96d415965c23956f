"""Fits the probe's burst heads, on bursts and their look-alikes beside real speech and cut out of it."""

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
from mosscap_assets.fitting.shipped.corpus import (
    EMOGATOR,
    FOLDS,
    Take,
    emogator_takes,
    performed_takes,
    sorted_takes,
    wave_of,
)
from mosscap_assets.fitting.shipped.waves import at_level, faded, levels_db, loud_db, room_tone, trim_silence
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.dsp.spectra import HOP
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import BURSTS, NOISE, SPEECH
from mosscap_resources.scorers.probe.burst_head import (
    FRAME_CLASSES,
    SOUND_CLASSES,
    STEP,
    BurstHeads,
    SoftmaxHead,
    frame_features,
    sound_features,
)
from mosscap_resources.scorers.probe.features import FEATURES_ID, MEASURE_COUNT, encode, pooled

UNLABELLED = -1
SPEECH_DB = -26.0
SCENES, PLAIN_SCENES, LONE_SOUNDS = 330, 190, 90
"""These are the counts in each fold."""
SOUND_SHARES = {
    **{"laughter": 0.12, "cough": 0.07, "throat_clearing": 0.05, "sneeze": 0.05},
    **{"sigh": 0.09, "sob": 0.1, "scream": 0.09, "gasp": 0.08, "panting": 0.05},
    **{"noise": 0.17, "breath": 0.06, "scrap": 0.07},
}
SPEECH_SHARES = {
    **{
        "commonvoice": 0.24,
        "speechocean": 0.12,
        "librispeech": 0.11,
        "dcase2016": 0.03,
        "ami": 0.04,
        "mfa": 0.02,
    },
    **{"cremad": 0.22, "banglaser": 0.1, "characters": 0.12},
}

SOUNDS_OF_A_CLASS = 110
"""In each fold."""

FRAMES_INVERSE_PENALTY, SOUNDS_INVERSE_PENALTY = 0.0004, 0.02
BURST_WEIGHT, NOISE_WEIGHT = 2.5, 1.5
LENGTH_WEIGHT, MEASURE_WEIGHT = 12.0, 4.0
"""How much more than one of the encoder's features these may count."""
CREDIT = "Fitted on EmoGator, DCASE 2016 task 2, ESC-10 and public speech and music. Credit: NOTICE.md."


class Scene(NamedTuple):
    wave: Wave
    labels: np.ndarray
    """An index into FRAME_CLASSES for every 10 ms. Room tone and breath count as speech."""


def build_burst_heads(data: Path, out: Path, cache: Path) -> None:
    takes = sorted_takes(data) + performed_takes(data) + emogator_takes(data)
    takes = [take for take in takes if take.fold is not None]
    scenes, sounds, classes = list[Scene](), list[Wave](), list[int]()
    for fold in range(FOLDS):
        make = _SceneGenerator([take for take in takes if take.fold == fold], np.random.default_rng(fold))
        kinds = [make.with_sounds] * SCENES + [make.plain] * PLAIN_SCENES + [make.alone] * LONE_SOUNDS
        scenes += [scene() for scene in kinds]
        names = [*SOUND_CLASSES, NOISE, NOISE] * SOUNDS_OF_A_CLASS  # Noises are far more varied.
        sounds += map(make.cut_out, names)
        classes += map(SOUND_CLASSES.index, names)
    seconds = np.array([len(wave) / RATE for wave in sounds])
    heads = BurstHeads(
        fit_frame_head(scenes, _encoded([scene.wave for scene in scenes], cache / "bursts")),
        fit_sound_head(sound_features(pooled(sounds, _encoded(sounds, cache / "bursts")), seconds), classes),
    )
    heads.save(out, "\n".join([CREDIT, *sorted({take.credit for take in takes if take.credit})]))


class _SceneGenerator:
    def __init__(self, takes: Sequence[Take], rng: np.random.Generator) -> None:
        self._takes, self._rng = takes, rng

    def plain(self) -> Scene:
        wave = self._piece(trim_silence(self._speech(), 40), self._rng.choice([0.5, 1.5, 3, 4, 4]))
        if self._rng.random() < 0.08:
            wave = whispered(wave, self._rng)
        return self._recorded(wave, np.full(len(wave) // HOP, FRAME_CLASSES.index(SPEECH)))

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

    def cut_out(self, name: str) -> Wave:
        """One of SOUND_CLASSES, as the detector would cut it from a recording."""
        rng, speech = self._rng, at_level(self._speech(), SPEECH_DB)
        if name == SPEECH:
            wave = self._piece(trim_silence(speech), rng.uniform(0.2, 1.5))
        elif name == "breath":
            wave = self._breath()
        else:
            own = [
                take for take in self._takes if (take.sound if take.corpus == EMOGATOR else take.kind) == name
            ]
            wave = self._varied(own, rng.uniform(1.2, 3))
        wave = at_level(wave, SPEECH_DB + rng.uniform(-10, 4))
        if rng.random() < 0.6:
            wave = wave + room_tone(speech, len(wave), rng)
        return trim_silence(wave, rng.uniform(18, 34))

    def _sound(self, speech: Wave) -> tuple[Wave, str]:
        rng = self._rng
        kind = str(rng.choice(list(SOUND_SHARES), p=list(SOUND_SHARES.values())))
        if kind == "breath":
            return at_level(self._breath(), SPEECH_DB + rng.uniform(-22, -4)), SPEECH
        if kind == "scrap":
            scrap = self._piece(speech, rng.uniform(0.15, 0.6))
            return at_level(scrap, SPEECH_DB + rng.uniform(-10, 6)), SPEECH
        seconds = rng.uniform(0.6, 1.6) if kind == NOISE else rng.uniform(0.8, 2.5)
        wave = self._varied([take for take in self._takes if take.kind == kind], seconds)
        return at_level(wave, SPEECH_DB + rng.uniform(-14, 8)), kind

    def _varied(self, takes: Sequence[Take], longest_s: float) -> Wave:
        """A piece of one of the takes. Every set is drawn from equally."""
        rng = self._rng
        corpus = rng.choice(sorted({take.corpus for take in takes}))
        wave = trim_silence(self._one([take for take in takes if take.corpus == corpus]))
        # Some sets have few people, and a change of speed sounds like another person.
        wave = soxr.resample(wave, RATE, RATE * 2 ** rng.uniform(-0.4, 0.4))
        wave = trim_silence(self._piece(wave, longest_s))
        return augmented(wave, rng) if rng.random() < 0.5 else wave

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
        wave = self._one([take for take in spoken if take.corpus == corpus])
        # Voice acting has bursts of its own between the lines.
        if corpus == "characters" and (lines := speech_regions([wave])):
            return np.concatenate(
                [faded(wave[round(start * RATE) : round(end * RATE)]) for start, end in lines]
            )
        return wave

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
    labels = np.full(len(wave) // HOP, FRAME_CLASSES.index(kind))
    if kind in (*BURSTS, NOISE):
        labels[levels_db(wave) < loud_db(wave) - 22] = UNLABELLED
    return labels


def _encoded(waves: Sequence[Wave], cache: Path) -> list[np.ndarray]:
    cache.mkdir(parents=True, exist_ok=True)
    hashes = (hashlib.sha256(FEATURES_ID.encode() + wave.tobytes()) for wave in waves)
    paths = [cache / f"{each.hexdigest()}.npy" for each in hashes]
    if missing := {path: wave for path, wave in zip(paths, waves, strict=True) if not path.exists()}:
        encoded = encode(list(missing.values()), load_encoder(ComputeSettings()))
        for path, states in zip(missing, encoded, strict=True):
            np.save(path, states.astype(np.float16))
    return [np.load(path).astype(np.float32) for path in paths]


def fit_frame_head(scenes: Sequence[Scene], states: Sequence[np.ndarray]) -> SoftmaxHead:
    pairs = zip(scenes, states, strict=True)
    labels = np.concatenate(
        [scene.labels.take(np.arange(len(own)) * STEP, mode="clip") for scene, own in pairs]
    )
    # Every other frame of speech is enough.
    known = (labels > 0) | ((labels == 0) & (np.arange(len(labels)) % 2 == 0))
    features = np.concatenate([frame_features(each) for each in states])[known]
    weights = {0: 1.0, 1: NOISE_WEIGHT} | {FRAME_CLASSES.index(name): BURST_WEIGHT for name in BURSTS}
    model = LogisticRegression(C=FRAMES_INVERSE_PENALTY, class_weight=weights, max_iter=300)
    return _fitted(model, features, labels[known], np.ones(features.shape[1], np.float32))


def fit_sound_head(features: np.ndarray, classes: Sequence[int]) -> SoftmaxHead:
    emphasis = np.ones(features.shape[1], np.float32)
    emphasis[0], emphasis[1 : 1 + MEASURE_COUNT] = LENGTH_WEIGHT, MEASURE_WEIGHT
    model = LogisticRegression(C=SOUNDS_INVERSE_PENALTY, max_iter=500)
    return _fitted(model, features, np.array(classes), emphasis)


def _fitted(
    model: LogisticRegression, features: np.ndarray, labels: np.ndarray, emphasis: np.ndarray
) -> SoftmaxHead:
    head = SoftmaxHead(
        features.mean(axis=0), np.maximum(features.std(axis=0), 1e-4), *np.empty((2, 0), np.float32)
    )
    model.fit(head.standardised(features) * emphasis, labels)
    return replace(head, weights=model.coef_ * emphasis, intercepts=model.intercept_)
