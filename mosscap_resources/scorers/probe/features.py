"""What the heads read: direct measures, then an encoder layer's mean and deviation over time."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mosscap_resources.asr.parakeet.model import normalize_level
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.scorers.probe.acoustic_features import ACOUSTIC_FEATURES, acoustic_features

LAYER = 5
"""From 0. Each layer costs 4% of an ASR pass; shallower ones leave Disgust near or under its bar."""
MEASURE_COUNT = len(ACOUSTIC_FEATURES)
FEATURE_COUNT = MEASURE_COUNT + 2 * 1024
# Raise the version with any change to what a feature means: older heads and caches are then unusable.
FEATURES_ID = f"v1 parakeet-tdt-0.6b-v3 layer {LAYER}"

_SHORTEST = MODEL_SAMPLE_RATE // 4


class LayerEncoder(Protocol):
    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]: ...


def sentence_features(waves: Sequence[Wave], encoder: LayerEncoder) -> Floats:
    """One row of FEATURE_COUNT values a wave."""
    return pooled(waves, encode(waves, encoder))


def encode(waves: Sequence[Wave], encoder: LayerEncoder) -> list[Floats]:
    """The layer's state for each frame of each wave."""
    return [states for [states] in encode_layers(waves, encoder, [LAYER])]


def encode_layers(waves: Sequence[Wave], encoder: LayerEncoder, layers: Sequence[int]) -> list[Floats]:
    return encoder.layer_states([_prepared(wave) for wave in waves], layers)


def pooled(waves: Sequence[Wave], encoded: Sequence[Floats]) -> Floats:
    features = np.empty((len(waves), FEATURE_COUNT), np.float32)
    for row, wave, states in zip(features, waves, encoded, strict=True):
        row[:MEASURE_COUNT] = list(acoustic_features(_prepared(wave)).values())
        row[MEASURE_COUNT:] = np.r_[states.mean(axis=0), states.std(axis=0)]
    return features


def _prepared(wave: Wave) -> Wave:
    return normalize_level(pad_to(wave, _SHORTEST))
