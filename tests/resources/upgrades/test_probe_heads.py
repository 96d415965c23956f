"""Users keep the heads that they fitted, so a file of every released format must go on scoring as it did."""

import json

import numpy as np
from safetensors.numpy import save_file

from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import Heads

FEATURES = 2093
KINDS = {
    **dict.fromkeys(("VALN", "S_WHIS"), "score"),
    **dict.fromkeys(("Anger", "Elation", "Sadness"), "emotion"),
    "p_male": "gender",
    "whisper": "whisper",
}
# From the release that wrote format 1: a row a sentence, and a column for each head but the whisper.
SCORED = [
    [5.5, 2.5, 2.4755, 0.0, 0.8573, 0.9707],
    [0.5, 4.0, 0.0095, 0.5587, 0.0007, 0.0003],
    [2.5, 6.0, 0.5962, 0.0046, 0.7556, 0.8],
    [3.25, 2.25, 1.4989, 0.0007, 0.3025, 0.0601],
]


def format_1(path):
    heads = [{"name": name, "kind": kind, "metric": "r", "figure": 1} for name, kind in KINDS.items()]
    description = {"format": 1, "features": "v1 parakeet-tdt-0.6b-v3 layer 5", "heads": heads}
    weights = np.zeros((FEATURES + 1, len(KINDS)), np.float32)
    weights[: len(KINDS)] = 2 * np.eye(len(KINDS))
    weights[-1, :2] = 3
    tensors = {"centre": np.full(FEATURES, 0.5, "f"), "scale": np.full(FEATURES, 2, "f"), "weights": weights}
    save_file(tensors, path, {"mosscap_heads": json.dumps(description)})
    return path


def predicted(path):
    features = np.zeros((4, FEATURES), np.float32)
    features[:, : len(KINDS)] = [
        [3, 0, 5, -4, 2, 4, -5],
        [-2, 3, 0, 3, -3, -9, -2],
        [0, 1, 1.5, -1, 3, 6, 3],
        [1, -1, 6, -6, 0, -5, -7],
    ]
    return Heads.read(format_1(path)).predict(features, np.array([3, 3, 3, 0.5]))


def test_a_file_of_format_1_gives_the_scores_that_it_did(tmp_path):
    values, voice = predicted(tmp_path / "old.safetensors")
    scores = values[:, [COLUMN[name] for name in KINDS if name in COLUMN]]
    np.testing.assert_allclose(np.column_stack([scores, voice["p_male"]]), SCORED, atol=1e-4)
    assert np.isnan([voice["p_child"], voice["age_years"]]).all()
