"""The Whisper back end: its transcripts as timed words."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.asr.base import Recognizer
from mosscap_resources.asr.whisper.decoding import Transcript, first_frames, greedy_search
from mosscap_resources.asr.whisper.model import FRAME_S, FRAME_SAMPLES, Vocabulary, WhisperEngine, fetch
from mosscap_resources.asr.whisper.model import REVISIONS as REVISIONS
from mosscap_resources.asr.words import Subword, is_spoken, join_subwords
from mosscap_resources.dsp.levels import frame_power
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.devices import ComputeSettings, runs_int8, thread_count
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave, Word
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.system.threads import thread_map

VERSION = 2
DEFAULT_MODEL = "openai/whisper-large-v3-turbo"
LANGUAGES = None

UNSPACED = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my", "bo"})

# Whisper carries on in the style of the text before, and without these often leaves out the sentence marks.
STYLE_EXAMPLES = {
    "zh": "你好，请坐。准备好了吗？那我们开始吧。",
    "yue": "你好，請坐。準備好未？我哋開始啦。",
    "ja": "こんにちは。準備はいいですか？では、始めます。",
}
_FULL_WIDTH = str.maketrans(",?!;:", "，？！；：")
_MARK_AFTER_WIDE_LETTER = re.compile(r"(?<=[\u3040-\u9fff])[,?!;:]")

SHORTEST_RETRY_S = 4.0
_SHARPNESS = 1.5
"""Whisper is less sure than Parakeet, on whose likelihoods the margins were set."""
_SCORED_AT_ONCE = 4
_ATTENTION_LEAD_FRAMES = 3
_PAUSE_FRAMES = 8
_SILENT_BELOW_PEAK = 10 ** (-25 / 10)


def prepare(model: str) -> None:
    Vocabulary(fetch(model))


def load(model: str, compute: ComputeSettings) -> Recognizer:
    return WhisperRecognizer(model, compute)


def require_language(model: str, language: str) -> None:
    if not Vocabulary(fetch(model)).knows(language):
        raise BadRecording(
            RejectionReason.UNSUPPORTED_LANGUAGE, f"{model} cannot transcribe the language {language!r}"
        )


@cache
def load_engine(model: str, compute: ComputeSettings) -> WhisperEngine:
    if runs_int8(compute):
        from mosscap_resources.asr.whisper.onnx_engine import SCRATCH_FRAMES, OnnxWhisper

        return OnnxWhisper(fetch(model), thread_count(compute), SCRATCH_FRAMES.get(model, ()))
    from mosscap_resources.asr.whisper.torch_engine import TorchWhisper

    return TorchWhisper(fetch(model), compute)


class WhisperRecognizer:
    def __init__(self, model: str, compute: ComputeSettings) -> None:
        from tokenizers import Tokenizer

        folder = fetch(model)
        self._engine, self._threads = load_engine(model, compute), thread_count(compute)
        self._vocabulary = Vocabulary(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        search = partial(greedy_search, vocabulary=self._vocabulary, prompt=self._prompt(language))
        # Given digital silence, Whisper would make something up.
        transcripts = iter(self._engine.run([wave for wave in waves if wave.any()], search))
        return [self._words(wave, next(transcripts), language) if wave.any() else [] for wave in waves]

    def log_likelihoods(
        self, waves: Sequence[Wave], texts: Sequence[Sequence[str]], language: str
    ) -> list[list[float]]:
        from scipy.special import log_softmax

        prompt, end = self._prompt(language), self._vocabulary.end
        opening = "" if language in UNSPACED else " "

        def score(logits_after: Callable[[list[int]], Floats], text: str) -> float:
            tokens = self._ids(opening + text)[: self._vocabulary.max_tokens - len(prompt)]
            logits = logits_after(prompt + tokens)[len(prompt) - 1 :, : end + 1]
            return _SHARPNESS * float(
                log_softmax(logits, axis=1)[np.arange(len(logits)), [*tokens, end]].sum()
            )

        totals = []
        # An encoded wave takes 60 MB, so only a few are held at a time.
        for first in range(0, len(waves), _SCORED_AT_ONCE):
            part = slice(first, first + _SCORED_AT_ONCE)
            for decoder, own in zip(self._engine.forced_logits(waves[part]), texts[part], strict=True):
                totals.append(list(thread_map(partial(score, decoder), own, self._threads)))
        return totals

    def _prompt(self, language: str) -> list[int]:
        return self._vocabulary.prompt(language, self._ids(STYLE_EXAMPLES.get(language, "")))

    def _ids(self, text: str) -> list[int]:
        return [
            id_
            for id_ in self._tokenizer.encode(text, add_special_tokens=False).ids
            if id_ < self._vocabulary.end
        ]

    def _words(self, wave: Wave, transcript: Transcript, language: str) -> list[Word]:
        duration_s = len(wave) / MODEL_SAMPLE_RATE
        energy = frame_power(wave, FRAME_SAMPLES)
        if not transcript.complete and duration_s > SHORTEST_RETRY_S:
            cut = _quietest_middle_frame(energy)
            first, second = self.transcribe(np.split(wave, [cut * FRAME_SAMPLES]), language)
            return first + [_later(word, cut * FRAME_S) for word in second]
        words = join_subwords(self._subwords(transcript, energy), duration_s, spaced=language not in UNSPACED)
        if language in STYLE_EXAMPLES:
            widen = partial(_MARK_AFTER_WIDE_LETTER.sub, lambda mark: mark[0].translate(_FULL_WIDTH))
            words = [replace(word, text=widen(word.text)) for word in words]
        # A loop is often confident. Zero makes sure that quality control rejects it.
        return words if transcript.complete else [replace(word, confidence=0.0) for word in words]

    def _subwords(self, transcript: Transcript, energy: NDArray[np.float32]) -> Iterator[Subword]:
        starts = first_frames(transcript.attention, len(energy))
        starts[1:] = [min(start + _ATTENTION_LEAD_FRAMES, len(energy) - 1) for start in starts[1:]]
        texts = list(self._texts(transcript.tokens))
        for index, (text, first, stop) in enumerate(texts):
            # Attention moves on to a punctuation mark while its word still sounds.
            until = next((at for later, at, _ in texts[index + 1 :] if is_spoken(later)), -1)
            start, end = _without_silence(energy, starts[first], starts[until])
            probability = math.prod(transcript.probabilities[first:stop]) ** (1 / (stop - first))
            yield Subword(text, start * FRAME_S, end * FRAME_S, probability)

    def _texts(self, tokens: list[int]) -> Iterator[tuple[str, int, int]]:
        """Each shortest run of tokens that is whole characters, since tokens are bytes."""
        first = 0
        for stop in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:stop])
            if not text.endswith("\ufffd"):
                yield text.replace("\ufffd", ""), first, stop
                first = stop


def _without_silence(energy: NDArray[np.float32], start: int, end: int) -> tuple[int, int]:
    """The longest stretch of sound in a token's frames.

    The attention path gives every frame to some token, including pauses and the edge of a neighbour.
    """
    levels = energy[start : max(end, start + 1)]
    sounding = start + np.flatnonzero(levels >= levels.max() * _SILENT_BELOW_PEAK)
    stretches = np.split(sounding, np.flatnonzero(np.diff(sounding) > _PAUSE_FRAMES) + 1)
    longest = max(stretches, key=len)
    return int(longest[0]), int(longest[-1]) + 1


def _quietest_middle_frame(energy: NDArray[np.float32]) -> int:
    quarter = len(energy) // 4
    return quarter + int(np.convolve(energy, np.hanning(15), "same")[quarter:-quarter].argmin())


def _later(word: Word, seconds: float) -> Word:
    assert word.start_s is not None and word.end_s is not None
    return replace(word, start_s=round(word.start_s + seconds, 3), end_s=round(word.end_s + seconds, 3))
