"""Fits the probe's burst head: python benchmarks/fit_bursts.py DATA [CACHE_FOLDER]"""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from mosscap_assets.fitting.shipped.burst_scenes import UNLABELLED, Scene, scenes
from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import BURSTS, SOUNDS
from mosscap_resources.scorers.probe.burst_head import BURST_HEAD, STEP, BurstHead, frame_features
from mosscap_resources.scorers.probe.features import LAYER, encode

INVERSE_PENALTY = 0.0007
BURST_WEIGHT, NOISE_WEIGHT = 4.0, 3.0
CREDIT = "Fitted on DCASE 2016 task 2, ESC-10 and public speech and music. Credit and licences: NOTICE.md."


def states_of(made: Sequence[Scene], cache: Path) -> list[np.ndarray]:
    cache.mkdir(parents=True, exist_ok=True)
    paths = [cache / f"{hashlib.sha256(scene.wave.tobytes()).hexdigest()[:20]}-{LAYER}.npy" for scene in made]
    if missing := {path: scene.wave for path, scene in zip(paths, made, strict=True) if not path.exists()}:
        encoded = encode(list(missing.values()), load_encoder(ComputeSettings()))
        for path, states in zip(missing, encoded, strict=True):
            np.save(path, states.astype(np.float16))
    return [np.load(path).astype(np.float32) for path in paths]


def fit(made: Sequence[Scene], states: Sequence[np.ndarray]) -> BurstHead:
    labels = np.concatenate(
        [
            scene.labels.take(np.arange(len(each)) * STEP, mode="clip")
            for scene, each in zip(made, states, strict=True)
        ]
    )
    known = labels != UNLABELLED
    features = np.concatenate([frame_features(each) for each in states])[known]
    head = BurstHead(features.mean(axis=0), features.std(axis=0), np.empty(0), np.empty(0))
    weights = {0: 1.0, 1: NOISE_WEIGHT} | {SOUNDS.index(name): BURST_WEIGHT for name in BURSTS}
    model = LogisticRegression(C=INVERSE_PENALTY, class_weight=weights, max_iter=300)
    model.fit(head.standardised(features), labels[known])
    return replace(head, weights=model.coef_, intercepts=model.intercept_)


def credit_for(takes: Sequence[Take]) -> str:
    return "\n".join(
        [CREDIT, *sorted({take.credit for take in takes if take.credit and take.fold is not None})]
    )


if __name__ == "__main__":
    takes = read_takes(Path(sys.argv[1]))
    every_scene = list(scenes(takes))
    folder = Path(sys.argv[2] if len(sys.argv) > 2 else "build/burst-cache")
    fit(every_scene, states_of(every_scene, folder)).save(BURST_HEAD, credit_for(takes))
