"""Which Parakeet checkpoint is used, and what its two engines have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mosscap_resources.asr.parakeet.likelihood import Transducer
from mosscap_resources.dsp.spectra import HOP, pad_to, spectrogram
from mosscap_resources.inference.checkpoint import fetch_checkpoint
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave

DEFAULT_MODEL = "nvidia/parakeet-tdt-0.6b-v3"
DEFAULT_REVISION = "541d1f99c6b0c3cd0b11a95167540bb8edefd82b"
REVISIONS = {DEFAULT_MODEL: DEFAULT_REVISION}

FRAME_S = 0.08
FRAME_SAMPLES = round(FRAME_S * MODEL_SAMPLE_RATE)
MAX_FRAMES = 512
FFT_SIZE = 512
WINDOW = np.pad(np.hanning(400), (FFT_SIZE - 400) // 2).astype(np.float32)


class TdtToken(NamedTuple):
    id: int
    frame: int
    frames: int
    probability: float


class ParakeetEncoder(Protocol):
    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]:
        """[len(layers), frames, width] for each wave: the outputs of those 0-based layers."""
        ...

    def tokens(self, waves: Sequence[Wave]) -> list[list[TdtToken]]:
        """Each wave's greedy transcript."""
        ...

    def transducers(self, waves: Sequence[Wave]) -> list[Transducer]:
        """Encodes the waves, so that texts can be scored against them."""
        ...


def fetch(model: str = DEFAULT_MODEL) -> Path:
    return fetch_checkpoint(model, REVISIONS.get(model), "parakeet_tdt")


def at_least_one_frame(wave: Wave) -> Wave:
    return pad_to(wave.astype(np.float32, copy=False), FRAME_SAMPLES)


def spectra(wave: Wave) -> Floats:
    """Power spectra of the pre-emphasised wave."""
    if len(wave) > MAX_FRAMES * FRAME_S * MODEL_SAMPLE_RATE:
        raise ValueError(f"Parakeet takes waves of up to {MAX_FRAMES * FRAME_S:.0f} s")
    wave = at_least_one_frame(wave)
    emphasised = np.concatenate([wave[:1], wave[1:] - np.float32(0.97) * wave[:-1]])
    return spectrogram(np.pad(emphasised, FFT_SIZE // 2), WINDOW)[: len(wave) // HOP]


def normalize_level(wave: Wave) -> Wave:
    """At one fixed level: the encoder's log floor would let gain leak into its states."""
    return (wave * (0.05 / (wave.std() + 1e-7))).astype(np.float32)
