"""A linear head that detects music under a sentence."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from mosscap_resources.asr.parakeet.model import FRAME_SAMPLES
from mosscap_resources.dsp.levels import frame_power
from mosscap_resources.inference.activations import sigmoid
from mosscap_resources.records import Floats, Wave

MUSIC_HEAD = Path(__file__).with_name("music.safetensors")
MUSIC_LAYER = 2
"""From 0. Deeper layers have learnt to ignore what is not speech."""


def music_features(wave: Wave, states: Floats) -> Floats:
    """The layer's mean over all frames, and over the quieter half, where the speech hides less."""
    samples = len(states) * FRAME_SAMPLES
    levels = frame_power(np.pad(wave, (FRAME_SAMPLES // 2, samples))[:samples], FRAME_SAMPLES)
    return np.r_[states.mean(axis=0), states[levels <= np.median(levels)].mean(axis=0)]


@dataclass(frozen=True)
class MusicHead:
    weights: Floats
    intercept: Floats

    def probability(self, wave: Wave, states: Floats) -> float:
        logit = np.einsum("f,f->", music_features(wave, states), self.weights) + self.intercept[0]
        return float(sigmoid(logit))

    @classmethod
    @cache
    def shipped(cls) -> Self:
        return cls(**load_file(MUSIC_HEAD))
