"""A linear head that names each 80 ms of a wave: speech, noise, or one of the bursts."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from mosscap_resources.asr.parakeet.model import FRAME_S
from mosscap_resources.dsp.spectra import centred_windows
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.activations import softmax
from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import SOUND_FRAMES_PER_S, SOUNDS, FrameProbabilities
from mosscap_resources.scorers.probe.features import FEATURES_ID

BURST_HEAD = Path(__file__).with_name("bursts.safetensors")
STEP = round(FRAME_S * SOUND_FRAMES_PER_S)
"""The 10 ms frames in one encoder frame, which is centred on the first of them."""
_CONTEXT_FRAMES = 5
_FITTED_FOR = f"{FEATURES_ID}: {', '.join(SOUNDS)}"


def frame_features(states: Floats) -> Floats:
    """Each frame's state, and its deviation over the 0.4 s around it."""
    return np.hstack([states, centred_windows(states, _CONTEXT_FRAMES).std(axis=2)])


@dataclass(frozen=True)
class BurstHead:
    centre: Floats
    scale: Floats
    weights: Floats
    """One row per name in SOUNDS."""
    intercepts: Floats

    def standardised(self, features: Floats) -> Floats:
        return np.clip((features - self.centre) / self.scale, -4, 4)

    def probabilities(self, states: Floats) -> FrameProbabilities:
        features = self.standardised(frame_features(states))
        # Not a matrix product, whose rounding may follow the number of threads.
        probabilities = softmax(np.einsum("tf,sf->ts", features, self.weights) + self.intercepts, axis=1)
        positions, frames = np.arange(len(states) * STEP) / STEP, np.arange(len(states))
        return np.stack(
            [np.interp(positions, frames, each) for each in probabilities.T], axis=1, dtype=np.float32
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
                raise MosscapError(f"{BURST_HEAD} is for other features. Run `make weights PARTS=bursts`.")
            return cls(*map(file.get_tensor, ("centre", "scale", "weights", "intercepts")))
