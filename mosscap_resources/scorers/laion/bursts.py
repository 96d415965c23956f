"""Finding laughs, sighs and breaths: a locator marks the spans, and a classifier names or rejects each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from mosscap_resources.asr.whisper.model import FRAME_SAMPLES, FRAMES_PER_S
from mosscap_resources.dsp.levels import merge_runs, runs
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.checkpoint import require_key
from mosscap_resources.inference.torch_checkpoint import load_weights, read_checkpoint
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.laion.encoders import WhisperFrames

THRESHOLD = 0.5
LONGEST_GAP_FRAMES = 5
SHORTEST_SPAN_FRAMES = 5
CUT_MARGIN_S = 0.04
NO_BURST = "no_burst"
GESTURES = ("Blowing a Kiss", "Finger Snaps", "Hand Scratching Head", "Hand Slaps", "Slap Face")
"""The 83-class head was trained to call these no burst, so their own outputs mean nothing."""


@dataclass(frozen=True, slots=True)
class LocatedSound:
    """A span that the locator marked, in seconds from the start of the wave."""

    start_s: float
    end_s: float
    probability: float

    def cut(self, wave: Wave) -> Wave:
        start = max(0, round((self.start_s - CUT_MARGIN_S) * MODEL_SAMPLE_RATE))
        return wave[start : round((self.end_s + CUT_MARGIN_S) * MODEL_SAMPLE_RATE)]


@dataclass(frozen=True, slots=True)
class ClassifiedBurst:
    span: LocatedSound
    name: str
    clarity: float
    """The locator's probability times the classifier's."""


def spans_in(probabilities: NDArray[np.float32]) -> list[LocatedSound]:
    return [
        LocatedSound(start / FRAMES_PER_S, end / FRAMES_PER_S, float(probabilities[start:end].mean()))
        for start, end in merge_runs(runs(probabilities > THRESHOLD), LONGEST_GAP_FRAMES + 1).tolist()
        if end - start >= SHORTEST_SPAN_FRAMES
    ]


class Locator:
    """Has BUD-E-Whisper's architecture, read from `whisper_folder`, but an encoder of its own."""

    def __init__(self, path: Path, whisper_folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        state = read_checkpoint(path)
        self._frames = WhisperFrames(whisper_folder, path, state, "whisper.encoder.", device, dtype)
        hidden = len(require_key(path, state, "proj.0.weight"))
        self._layers = nn.ModuleDict(
            {
                "proj": nn.Sequential(nn.Linear(self._frames.width, hidden), nn.GELU()),
                "temporal": nn.Sequential(nn.Conv1d(hidden, hidden, 7, padding=3), nn.GELU()),
                "out": nn.Linear(hidden, 1),
            }
        )
        load_weights(self._layers, path, state)
        self._layers.to(device, torch.float32)

    def probabilities(self, waves: Sequence[Wave]) -> list[NDArray[np.float32]]:
        """The probability of a burst in each frame of each wave, without the frames of the padding."""
        hidden = self._layers["proj"](self._frames(waves).float())
        logits = self._layers["out"](self._layers["temporal"](hidden.mT).mT)[..., 0]
        return [
            row[: math.ceil(len(wave) / FRAME_SAMPLES)]
            for row, wave in zip(logits.sigmoid().cpu().numpy(), waves, strict=True)
        ]


class Classifier:
    """One small head, or an ensemble of them, on the VoiceCLAP embedding of a span."""

    def __init__(self, paths: Sequence[Path], width: int) -> None:
        contents = [read_checkpoint(path) for path in paths]
        self.classes = [str(name) for name in require_key(paths[0], contents[0], "classes")]
        if NO_BURST not in self.classes:
            raise MosscapError(f"{paths[0]} has no class {NO_BURST!r}, so it could not reject a span.")
        self._unused = torch.tensor([name in GESTURES for name in self.classes])
        self._members = []
        for path, content in zip(paths, contents, strict=True):
            if list(require_key(path, content, "classes")) != self.classes:
                raise MosscapError(f"{path} lists other classes than {paths[0].name}.")
            state = require_key(path, content, "state_dict")
            hidden = len(require_key(path, state, "net.0.weight"))
            member = nn.Sequential(
                nn.Linear(width, hidden),
                nn.BatchNorm1d(hidden),
                nn.GELU(),
                nn.Identity(),  # dropout in training
                nn.Linear(hidden, len(self.classes)),
            )
            load_weights(member, path, state, "net.")
            self._members.append(member.float())

    def name(self, span: LocatedSound, embedding: torch.Tensor) -> ClassifiedBurst | None:
        """None unless some burst is likelier than no burst, which is stricter than LAION's 0.5 threshold."""
        logits = torch.stack([member(embedding[None]) for member in self._members]).mean(0)
        probability, index = logits.masked_fill(self._unused, -torch.inf).softmax(-1)[0].max(0)
        name = self.classes[int(index)]
        if name == NO_BURST:
            return None
        return ClassifiedBurst(span, name, span.probability * float(probability))
