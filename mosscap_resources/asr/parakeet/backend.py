"""The Parakeet back end: its tokens as timed words."""

import re
from collections.abc import Iterable, Sequence

from mosscap_resources.asr.base import Recognizer
from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL as DEFAULT_MODEL
from mosscap_resources.asr.parakeet.model import FRAME_S, TdtToken, fetch
from mosscap_resources.asr.parakeet.model import REVISIONS as REVISIONS
from mosscap_resources.asr.words import Subword, join_subwords
from mosscap_resources.inference.checkpoint import read_json
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave, Word

VERSION = 1
LANGUAGES = frozenset({
    "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it",
    "lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk",
})  # fmt: skip

CONTROL_TOKEN = re.compile(r"<.+>")


def prepare(model: str) -> None:
    fetch(model)


def load(model: str, compute: ComputeSettings) -> Recognizer:
    return ParakeetRecognizer(model, compute)


class ParakeetRecognizer:
    def __init__(self, model: str, compute: ComputeSettings) -> None:
        self._engine = load_encoder(compute, model)
        vocabulary = read_json(fetch(model) / "tokenizer.json")["model"]["vocab"]
        self._texts = {
            index: text.replace("▁", " ")
            for text, index in vocabulary.items()
            if not CONTROL_TOKEN.fullmatch(text)
        }

    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        """Parakeet takes no language hint; it writes what it hears."""
        return [
            join_subwords(self._pieces(tokens), len(wave) / MODEL_SAMPLE_RATE) if wave.any() else []
            for wave, tokens in zip(waves, self._engine.tokens(waves), strict=True)
        ]

    def _pieces(self, tokens: Iterable[TdtToken]) -> list[Subword]:
        return [
            Subword(self._texts[id_], frame * FRAME_S, (frame + max(frames, 1)) * FRAME_S, probability)
            for id_, frame, frames, probability in tokens
            if id_ in self._texts
        ]
