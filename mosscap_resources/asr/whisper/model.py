"""Which Whisper checkpoints are used, and what the two engines have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from mosscap_resources import hub
from mosscap_resources.asr.checkpoint import WEIGHTS, check_checkpoint
from mosscap_resources.records import Wave

Result = TypeVar("Result")

REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}
DETECTORS = ("openai/whisper-base", "openai/whisper-small")
FILES = ("config.json", "generation_config.json", "tokenizer.json", WEIGHTS)

WINDOW_S = 30.0
FRAME_S = 0.02
FFT_SIZE = 400

Step = Callable[[NDArray[np.int64]], tuple[NDArray[np.float32], NDArray[np.float32]]]
"""Feeds the decoder [waves, tokens] more. Gives the next token's logits [waves, vocabulary] and where the
last token listened [waves, alignment heads, frames]."""


class WhisperEngine(Protocol):
    def run(
        self, waves: Sequence[Wave], decode: Callable[[Step, int], list[Result]], window_s: float = WINDOW_S
    ) -> list[Result]:
        """Encode the waves, padded to `window_s`, and call `decode(step, number of waves)` on each batch."""
        ...


def fetch(model: str) -> Path:
    folder = hub.fetch(model, FILES, REVISIONS.get(model))
    check_checkpoint(folder, "whisper")
    return folder
