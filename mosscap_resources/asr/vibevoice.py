"""Microsoft's VibeVoice-ASR through transformers. It writes timed segments, each with a speaker."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mosscap_resources.asr.base import Recognizer
from mosscap_resources.asr.words import spread_words
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.checkpoint import WEIGHTS, read_json
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave, Word

VERSION = 1
DEFAULT_MODEL = "microsoft/VibeVoice-ASR-HF"
REVISIONS: dict[str, str] = {}
LANGUAGES = None

FILES = (
    "config.json",
    "generation_config.json",
    "processor_config.json",
    "chat_template.jinja",
    "tokenizer.json",
    "tokenizer_config.json",
)
SHARD_INDEX = f"{WEIGHTS}.index.json"
# Far above any real speech with its JSON, but a model that loops is stopped.
BASE_TOKENS, TOKENS_PER_S = 128, 32
SOUND_TAG = re.compile(r"\[[^\]]*\]")
"""Such as [Music] or [Silence]: not words."""


def prepare(model: str) -> None:
    _fetch(model)


def load(model: str, compute: ComputeSettings) -> Recognizer:
    return VibeVoiceRecognizer(_fetch(model), compute)


class VibeVoiceRecognizer:
    def __init__(self, folder: Path, compute: ComputeSettings) -> None:
        from transformers import VibeVoiceAsrForConditionalGeneration, VibeVoiceAsrProcessor
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        self._batcher = PaddedBatcher(compute)
        self.processor = VibeVoiceAsrProcessor.from_pretrained(folder)
        model, loading = VibeVoiceAsrForConditionalGeneration.from_pretrained(
            folder, dtype=torch_dtype(compute), output_loading_info=True
        )
        if missing := sorted(loading["missing_keys"]):
            raise MosscapError(f"The weights in {folder} lack {len(missing)} tensors, such as {missing[0]}.")
        self.model = model.to(torch_device(compute)).eval()

    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        """VibeVoice takes no language hint and gives no confidence."""
        written = iter(self._batcher.run([wave for wave in waves if wave.any()], self._segments))
        return [timed_words(next(written), wave) if wave.any() else [] for wave in waves]

    def _segments(self, waves: list[Wave]) -> list[list[dict[str, Any]]]:
        import soxr

        rate = self.processor.feature_extractor.sampling_rate
        request = self.processor.apply_transcription_request(
            [soxr.resample(wave, MODEL_SAMPLE_RATE, rate) for wave in waves]
        ).to(self.model.device, self.model.dtype)
        limit = BASE_TOKENS + round(TOKENS_PER_S * max(map(len, waves)) / MODEL_SAMPLE_RATE)
        # `sample` would add random noise to the audio's latents.
        output = self.model.generate(**request, max_new_tokens=limit, do_sample=False, sample=False)
        parsed = self.processor.decode(output[:, request["input_ids"].shape[1] :], return_format="parsed")
        # What cannot be parsed comes back as a string. Its speech then counts as untranscribed.
        return [[] if isinstance(segments, str) else segments for segments in parsed]


def timed_words(segments: Sequence[dict[str, Any]], wave: Wave) -> list[Word]:
    """The segments' words, in order and inside the wave.

    The model numbers the speakers afresh in every wave, so each label carries a mark of its wave:
    speaker 0 of one window must never be taken for speaker 0 of the next.
    """
    speech = speech_regions([wave])
    mark = hashlib.sha256(wave.tobytes()).hexdigest()[:6]
    timed = [each for each in segments if None not in (each.get("Start"), each.get("End"))]
    words: list[Word] = []
    reached_s = 0.0
    for segment in sorted(timed, key=lambda each: each["Start"]):
        start_s, end_s = max(segment["Start"], reached_s), min(segment["End"], len(wave) / MODEL_SAMPLE_RATE)
        text = SOUND_TAG.sub(" ", str(segment["Content"] or ""))
        if end_s > start_s and (found := spread_words(text, start_s, end_s, speech)):
            number = segment.get("Speaker")
            speaker = f"voice-{number + 1}.{mark}" if isinstance(number, int) else f"voice-0.{mark}"
            words += [replace(word, speaker=speaker) for word in found]
            reached_s = end_s
    return words


def _fetch(model: str) -> Path:
    folder = hub.fetch(model, FILES)
    if (found := read_json(folder / "config.json").get("model_type")) != "vibevoice_asr":
        raise MosscapError(
            f"{folder / 'config.json'} describes a {found} model, but this back end needs transformers' "
            f"vibevoice_asr, such as {DEFAULT_MODEL}."
        )
    if (folder / WEIGHTS).is_file():
        return folder
    index = read_json(hub.fetch(model, [SHARD_INDEX]) / SHARD_INDEX)
    return hub.fetch(model, [*FILES, SHARD_INDEX, *sorted(set(index["weight_map"].values()))])
