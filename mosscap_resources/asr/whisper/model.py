"""Which Whisper checkpoints are used, and what the two engines have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.spectra import HOP, spectrogram
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.checkpoint import fetch_checkpoint, read_json
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.system.threads import Result

REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}
DETECTORS = ("openai/whisper-base", "openai/whisper-small")

WINDOW_S = 30
WINDOW_SAMPLES = WINDOW_S * MODEL_SAMPLE_RATE
FRAMES_PER_S = 50
FRAME_S, FRAME_SAMPLES = 1 / FRAMES_PER_S, MODEL_SAMPLE_RATE // FRAMES_PER_S
FFT_SIZE = 400
TAPER = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)

_OUR_CODES = {"jw": "jv"}

DecoderStep = Callable[[NDArray[np.int64]], tuple[NDArray[np.float32], NDArray[np.float32]]]
"""Feeds the decoder [waves, tokens] more. Gives the next token's logits [waves, vocabulary] and the
last token's cross-attention [waves, alignment heads, frames]."""


class WhisperEngine(Protocol):
    def run(
        self,
        waves: Sequence[Wave],
        decode: Callable[[DecoderStep, int], list[Result]],
        *,
        whole_window: bool = True,
    ) -> list[Result]:
        """Encode the waves, and call `decode(step, number of waves)` on each batch.

        Without `whole_window`, an engine may save time by not padding them to 30 s.
        """
        ...

    def forced_logits(self, waves: Sequence[Wave]) -> list[Callable[[list[int]], Floats]]:
        """Encodes the waves. Each function gives the logits that follow each of the given tokens."""
        ...


def fetch(model: str) -> Path:
    return fetch_checkpoint(model, REVISIONS.get(model), "whisper")


class Vocabulary:
    """What a checkpoint says about its tokens."""

    def __init__(self, folder: Path) -> None:
        config, generation = read_json(folder / "config.json"), read_json(folder / "generation_config.json")
        try:
            self.start: int = generation["decoder_start_token_id"]
            self.end: int = config["eos_token_id"]
            self.no_timestamps: int = generation["no_timestamps_token_id"]
        except KeyError as error:
            raise MosscapError(f"The Whisper configuration in {folder} lacks {error}.") from error
        self.max_tokens: int = config["max_target_positions"]
        self.suppressed: list[int] = generation.get("suppress_tokens") or []
        self._earlier_text: int | None = generation.get("prev_sot_token_id")
        self._transcribe: int | None = generation.get("task_to_id", {}).get("transcribe")
        codes = {token.strip("<|>"): id_ for token, id_ in generation.get("lang_to_id", {}).items()}
        self.languages: dict[str, int] = {_OUR_CODES.get(code, code): id_ for code, id_ in codes.items()}
        """Empty for an English-only model."""
        layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
        self.alignment_heads: list[list[int]] = generation.get("alignment_heads") or [
            [layer, head] for layer in range(layers // 2, layers) for head in range(heads)
        ]

    def knows(self, language: str) -> bool:
        return language in (self.languages or {"en"})

    def prompt(self, language: str, earlier: list[int]) -> list[int]:
        """The tokens that ask for a transcript, as if the text `earlier` had just been said."""
        context = [self._earlier_text, *earlier] if earlier and self._earlier_text else []
        task = [self.languages[language], self._transcribe] if self.languages and self._transcribe else []
        return [*context, self.start, *task, self.no_timestamps]


def spectra(wave: Wave) -> Floats:
    """Power spectra, as Whisper's front end takes them."""
    return spectrogram(np.pad(wave, FFT_SIZE // 2, mode="reflect"), TAPER)[: len(wave) // HOP]
