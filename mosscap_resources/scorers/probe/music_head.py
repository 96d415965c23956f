"""A linear head that hears music under a sentence."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mosscap_resources.asr.parakeet.model import FRAME_S, States
from mosscap_resources.dsp.levels import frame_power
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave

MUSIC_HEAD = Path(__file__).with_name("music.safetensors")
MUSIC_LAYER = 2
"""From 0. Deeper layers have learnt to ignore what is not speech."""
_FRAME = round(FRAME_S * MODEL_SAMPLE_RATE)


def music_features(wave: Wave, states: States) -> NDArray[np.float32]:
    """The layer's mean over all frames, and over the quieter half, where the speech hides less."""
    levels = frame_power(np.pad(wave, (_FRAME // 2, len(states) * _FRAME))[: len(states) * _FRAME], _FRAME)
    return np.r_[states.mean(axis=0), states[levels <= np.median(levels)].mean(axis=0)]


@dataclass(frozen=True)
class MusicHead:
    weights: NDArray[np.float32]
    intercept: NDArray[np.float32]

    def probability(self, wave: Wave, states: States) -> float:
        odds = np.einsum("f,f->", music_features(wave, states), self.weights) + self.intercept[0]
        return float(1 + np.tanh(odds / 2)) / 2

    @classmethod
    @cache
    def shipped(cls) -> Self:
        return cls(**load_file(MUSIC_HEAD))
