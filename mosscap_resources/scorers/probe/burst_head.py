"""A linear head that names each 80 ms of a wave: speech, noise, or one of the bursts."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from mosscap_resources.asr.parakeet.model import FRAME_S, States
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.base import SOUND_FRAMES_PER_S, SOUNDS, FrameProbabilities
from mosscap_resources.scorers.probe.features import FEATURES_ID

BURST_HEAD = Path(__file__).with_name("bursts.safetensors")
STEP = round(FRAME_S * SOUND_FRAMES_PER_S)
"""Chances in one frame of the encoder, which is centred on the first of them."""
_NEIGHBOURS = 2
_FITTED_FOR = f"{FEATURES_ID}: {', '.join(SOUNDS)}"


def frame_features(states: States) -> NDArray[np.float32]:
    """Each frame's state, and its deviation over the 0.4 s around it."""
    around = sliding_window_view(np.pad(states, ((_NEIGHBOURS,) * 2, (0, 0)), "edge"), 2 * _NEIGHBOURS + 1, 0)
    return np.hstack([states, around.std(axis=2)])


@dataclass(frozen=True)
class BurstHead:
    centre: NDArray[np.float32]
    scale: NDArray[np.float32]
    weights: NDArray[np.float32]
    """One row per name in SOUNDS."""
    intercepts: NDArray[np.float32]

    def standardised(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.clip((features - self.centre) / self.scale, -4, 4)

    def probabilities(self, states: States) -> FrameProbabilities:
        # Not a matrix product, whose rounding may follow the number of threads.
        odds = (
            np.einsum("tf,sf->ts", self.standardised(frame_features(states)), self.weights) + self.intercepts
        )
        probabilities = np.exp(odds - odds.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        moments, frames = np.arange(len(states) * STEP) / STEP, np.arange(len(states))
        return np.stack(
            [np.interp(moments, frames, each) for each in probabilities.T], axis=1, dtype=np.float32
        )

    def save(self, path: Path, credit: str) -> None:
        tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in vars(self).items()}
        # One entry, since the order of several is not kept from run to run.
        save_file(tensors, path, {_FITTED_FOR: credit})

    @classmethod
    @cache
    def shipped(cls) -> Self:
        with safe_open(BURST_HEAD, "numpy") as file:
            if _FITTED_FOR not in file.metadata():
                raise MosscapError(f"{BURST_HEAD} is for other features. Run benchmarks/fit_bursts.py.")
            return cls(*map(file.get_tensor, ("centre", "scale", "weights", "intercepts")))
