"""Fits the probe's music head, and tests it on left-out pieces: python benchmarks/fit_music.py DATA"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mosscap_assets.fitting.shipped.corpus import FOLDS, read_takes
from mosscap_assets.fitting.shipped.music_cases import COMPOSED, Case, cases
from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.probe.features import encode_layers
from mosscap_resources.scorers.probe.music_head import MUSIC_HEAD, MUSIC_LAYER, music_features

CASES = 4000
FALSE_ALARMS = 0.025
"""Among the cases without music, which are far noisier than a corpus. A chance of a half is put there."""
CREDIT = "Fitted on public speech, music and ESC-10, and on generated music. Credit and licences: NOTICE.md."


def features_of(made: list[Case]) -> np.ndarray:
    waves, rows = (case.wave for case in made), []
    while some := list(islice(waves, 100)):
        encoded = encode_layers(some, load_encoder(ComputeSettings()), [MUSIC_LAYER])
        rows += [music_features(wave, states) for wave, [states] in zip(some, encoded, strict=True)]
    return np.array(rows)


def fitted(features: np.ndarray, has_music: np.ndarray) -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.005, max_iter=300)).fit(features, has_music)


def main(made: list[Case], features: np.ndarray) -> None:
    pieces, under_db = (
        np.array([case.piece or "" for case in made]),
        np.array([case.under_db for case in made]),
    )
    has_music, real = pieces != "", sorted(set(pieces) - {"", COMPOSED})
    folds = np.array([real.index(case.piece) % FOLDS if case.piece in real else case.fold for case in made])
    odds = np.empty(len(made))
    for left_out in (folds == fold for fold in range(FOLDS)):
        odds[left_out] = fitted(features[~left_out], has_music[~left_out]).decision_function(
            features[left_out]
        )
    cut = np.quantile(odds[~has_music], 1 - FALSE_ALARMS)
    for piece in (*real, COMPOSED):
        near, far = (
            np.mean(odds[(pieces == piece) & level] > cut) for level in (under_db < 15, under_db > 18)
        )
        print(f"{piece:<18} left out: {near:.0%} found at 4-15 dB under the speech, {far:.0%} at 18-22 dB")

    scaler, model = fitted(features, has_music)
    weights = model.coef_[0] / scaler.scale_
    head = {"weights": weights, "intercept": model.intercept_ - weights @ scaler.mean_ - cut}
    save_file({name: each.astype(np.float32) for name, each in head.items()}, MUSIC_HEAD, {"credit": CREDIT})


if __name__ == "__main__":
    every_case = list(cases(read_takes(Path(sys.argv[1])), CASES))
    main(every_case, features_of(every_case))
