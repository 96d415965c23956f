"""Two linear heads: one finds bursts frame by frame, and the other names a sound that was cut out."""

from dataclasses import dataclass, fields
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
from mosscap_resources.scorers.base import BURSTS, NOISE, SOUND_FRAMES_PER_S, SPEECH, FrameProbabilities
from mosscap_resources.scorers.probe.features import FEATURES_ID

BURST_HEADS = Path(__file__).with_name("bursts.safetensors")
STEP = round(FRAME_S * SOUND_FRAMES_PER_S)
"""The 10 ms frames in one encoder frame, which is centred on the first of them."""
FRAME_CLASSES = (SPEECH, NOISE, *BURSTS)
"""A class for each kind finds more bursts than one for all."""
SOUND_CLASSES = (*BURSTS, SPEECH, NOISE, "breath", "groan", "grunt")
_CONTEXT_FRAMES = 5
_FITTED_FOR = f"{FEATURES_ID}: {', '.join(SOUND_CLASSES)}"


def frame_features(states: Floats) -> Floats:
    """Each frame's state, and its deviation over the 0.4 s around it."""
    return np.hstack([states, centred_windows(states, _CONTEXT_FRAMES).std(axis=2)])


def sound_features(sentence_features: Floats, seconds: Floats) -> Floats:
    """Pitch, voicing and length tell kinds apart that the encoder's frames do not."""
    return np.column_stack([np.log(np.maximum(seconds, 0.1)), sentence_features]).astype(np.float32)


@dataclass(frozen=True)
class SoftmaxHead:
    centre: Floats
    scale: Floats
    weights: Floats
    """One row a class."""
    intercepts: Floats

    def standardised(self, features: Floats) -> Floats:
        return np.clip((features - self.centre) / self.scale, -4, 4)

    def probabilities(self, features: Floats) -> Floats:
        # Not a matrix product, whose rounding may follow the number of threads.
        logits = np.einsum("tf,sf->ts", self.standardised(features), self.weights)
        return softmax(logits + self.intercepts, axis=1)


@dataclass(frozen=True)
class BurstHeads:
    frames: SoftmaxHead
    sounds: SoftmaxHead

    def frame_probabilities(self, states: Floats) -> FrameProbabilities:
        speech, noise, *bursts = self.frames.probabilities(frame_features(states)).T
        positions, frames = np.arange(len(states) * STEP) / STEP, np.arange(len(states))
        return np.stack(
            [np.interp(positions, frames, each) for each in (speech, noise, sum(bursts))],
            axis=1,
            dtype=np.float32,
        )

    def burst_probabilities(self, sentence_features: Floats, seconds: Floats) -> Floats:
        return self.sounds.probabilities(sound_features(sentence_features, seconds))[:, : len(BURSTS)]

    def save(self, path: Path, credit: str) -> None:
        tensors = {
            f"{head}.{name}": np.ascontiguousarray(tensor, np.float32)
            for head, parts in vars(self).items()
            for name, tensor in vars(parts).items()
        }
        # One entry, since the order of several is not kept from run to run.
        save_file(tensors, path, {_FITTED_FOR: credit})

    @classmethod
    @cache
    def shipped(cls) -> Self:
        with safe_open(BURST_HEADS, "numpy") as file:
            if _FITTED_FOR not in file.metadata():
                raise MosscapError(f"{BURST_HEADS} is for other features. Run `make weights PARTS=bursts`.")

            def head(name: str) -> SoftmaxHead:
                return SoftmaxHead(*(file.get_tensor(f"{name}.{part.name}") for part in fields(SoftmaxHead)))

            return cls(head("frames"), head("sounds"))
