"""The Parakeet back end. A process loads one model, for the recogniser and for all that read its layers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from mosscap_resources.asr.base import Recognizer
from mosscap_resources.asr.parakeet.likelihood import Transducer, log_likelihoods
from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL, FRAME_S, ParakeetEncoder, TdtToken, fetch
from mosscap_resources.asr.parakeet.model import REVISIONS as REVISIONS
from mosscap_resources.asr.words import Subword, join_subwords
from mosscap_resources.inference.client import ModelClient, infer
from mosscap_resources.inference.devices import ComputeSettings, runs_int8, thread_count
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave, Word
from mosscap_resources.system.threads import thread_map

VERSION = 1
LANGUAGES = frozenset({
    "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it",
    "lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk",
})  # fmt: skip

CONTROL_TOKEN = re.compile(r"<.+>")


def load_encoder(compute: ComputeSettings) -> ParakeetEncoder:
    """The default Parakeet, whose layers the probe scorer and the speaker embeddings read."""
    return load_engine(DEFAULT_MODEL, compute)


@dataclass(frozen=True)
class RemoteEncoder:
    """The default Parakeet's layers, wherever the client's models run."""

    compute: ComputeSettings
    client: ModelClient

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]:
        return self.client.run(infer(_layer_states, waves, tuple(layers), self.compute))


def _layer_states(waves: Sequence[Wave], layers: Sequence[int], compute: ComputeSettings) -> list[Floats]:
    return load_encoder(compute).layer_states(waves, layers)


@cache
def load_engine(model: str, compute: ComputeSettings) -> ParakeetEncoder:
    if runs_int8(compute):
        from mosscap_resources.asr.parakeet.onnx_engine import OnnxParakeet

        return OnnxParakeet(fetch(model), thread_count(compute))
    from mosscap_resources.asr.parakeet.torch_engine import TorchParakeet

    return TorchParakeet(fetch(model), compute)


def prepare(model: str) -> None:
    fetch(model)


def load(model: str, compute: ComputeSettings) -> Recognizer:
    return ParakeetRecognizer(model, compute)


class ParakeetRecognizer:
    def __init__(self, model: str, compute: ComputeSettings) -> None:
        from tokenizers import Tokenizer

        self._engine, self._threads = load_engine(model, compute), thread_count(compute)
        self._tokenizer = Tokenizer.from_file(str(fetch(model) / "tokenizer.json"))
        self._texts = {
            index: text.replace("▁", " ")
            for text, index in self._tokenizer.get_vocab(with_added_tokens=False).items()
            if not CONTROL_TOKEN.fullmatch(text)
        }

    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        """Parakeet takes no language hint; it writes what it hears."""
        return [
            join_subwords(self._subwords(tokens), len(wave) / MODEL_SAMPLE_RATE) if wave.any() else []
            for wave, tokens in zip(waves, self._engine.tokens(waves), strict=True)
        ]

    def log_likelihoods(
        self, waves: Sequence[Wave], texts: Sequence[Sequence[str]], language: str
    ) -> list[list[float]]:
        def score(query: tuple[Transducer, Sequence[str]]) -> list[float]:
            return log_likelihoods(query[0], [self._ids(text) for text in query[1]])

        return list(
            thread_map(score, zip(self._engine.transducers(waves), texts, strict=True), self._threads)
        )

    def _ids(self, text: str) -> list[int]:
        """Word by word, since `encode` drops the space before a digit, which the model does write."""
        tokens = (token for word in text.split() for token in self._tokenizer.model.tokenize(f"▁{word}"))
        return [token.id for token in tokens if token.id in self._texts]

    def _subwords(self, tokens: Iterable[TdtToken]) -> list[Subword]:
        return [
            Subword(self._texts[id_], frame * FRAME_S, (frame + max(frames, 1)) * FRAME_S, probability)
            for id_, frame, frames, probability in tokens
            if id_ in self._texts
        ]
