"""All 99 scores from two encodes a sentence, and its vocal bursts from a third."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import WINDOW_S, WINDOW_SAMPLES
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype
from mosscap_resources.inference.torch_checkpoint import read_checkpoint
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import Scored
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, EMOTIONS, SCORES
from mosscap_resources.scorers.laion import repositories as repos
from mosscap_resources.scorers.laion.bursts import ClassifiedBurst, Classifier, Locator, spans_in
from mosscap_resources.scorers.laion.encoders import VoiceClap, WhisperFrames
from mosscap_resources.scorers.laion.heads import EmotionHeads, VoiceHeads
from mosscap_resources.scorers.windows import score_in_windows, windows_of
from mosscap_resources.system.threads import Result

VOICE_SCORES = (*DIMENSIONS, "genuineness", "blend")
SENTENCES_PER_PASS = 64
"""Their frames wait together (295 MB) for one reading of the emotion heads."""
CPU_BATCH_SECONDS = 2 * WINDOW_S
"""Larger batches cost a CPU memory and gain it nothing."""
GPU_SPARE_BYTES = 4 * 2**30
"""Left free for activations when deciding whether the emotion heads can stay on the GPU."""


class LaionScorer:
    def __init__(self, folders: repos.Folders, compute: ComputeSettings) -> None:
        device, dtype = torch_device(compute), torch_dtype(compute, float16_is_safe=True)
        if device.type == "cpu" and not compute.batch_seconds:
            compute = compute.model_copy(update={"batch_seconds": CPU_BATCH_SECONDS})
        self._batcher, self._folders = PaddedBatcher(compute), folders

        voice_files = [
            path
            for each in (repos.VOICENET, repos.GENUINENESS, repos.BLEND)
            for path in repos.paths(folders, each)
        ]
        self._voiceclap = VoiceClap(folders[repos.VOICECLAP], device)
        self._voice_heads = VoiceHeads(dict(zip(VOICE_SCORES, voice_files, strict=True)))

        whisper = folders[repos.BUD_E]
        weights = whisper / "model.safetensors"
        self._bud_e = WhisperFrames(
            whisper, weights, read_checkpoint(weights), "model.encoder.", device, dtype
        )
        emotion_files = repos.paths(folders, repos.EMPATHIC_INSIGHT)
        self.emotion_heads = EmotionHeads(
            emotion_files, self._bud_e.frames * self._bud_e.width, device, dtype
        )

        if repos.LOCATOR in folders:
            [classifier] = (each for each in repos.CLASSIFIERS.values() if each in folders)
            self._locator = Locator(repos.paths(folders, repos.LOCATOR)[0], whisper, device, dtype)
            self._classifier = Classifier(repos.paths(folders, classifier), self._voice_heads.width)

        if device.type == "cuda":
            free_bytes, _ = torch.cuda.mem_get_info(device)
            if free_bytes > self.emotion_heads.loaded_bytes + GPU_SPARE_BYTES:
                self.emotion_heads.keep_loaded()

    @torch.inference_mode()
    def score(self, waves: Sequence[Wave]) -> Scored:
        values = score_in_windows("laion", waves, self._values)
        clearest = [max(found, key=lambda burst: burst.clarity, default=None) for found in self.bursts(waves)]
        return Scored(values, burst=[burst.name if burst else None for burst in clearest])

    @torch.inference_mode()
    def bursts(self, waves: Sequence[Wave]) -> list[list[ClassifiedBurst]]:
        """Each wave's timed bursts, in order."""
        found: list[list[ClassifiedBurst]] = [[] for _ in waves]
        if repos.LOCATOR not in self._folders:
            return found
        parts = [windows_of(wave) for wave in waves]
        probabilities = iter(
            self._batched([window for each in parts for window in each], self._locator.probabilities)
        )
        spans = [
            (index, span)
            for index, each in enumerate(parts)
            for span in spans_in(np.concatenate([next(probabilities) for _ in each]))
        ]
        if spans:
            embeddings = self._embed([span.cut(waves[index])[:WINDOW_SAMPLES] for index, span in spans])
            for (index, span), embedding in zip(spans, embeddings, strict=True):
                if burst := self._classifier.name(span, embedding):
                    found[index].append(burst)
        return found

    def _values(self, windows: list[Wave]) -> NDArray[np.float32]:
        values = torch.empty(len(windows), len(SCORES))
        values[:, [COLUMN[name] for name in VOICE_SCORES]] = self._voice_heads(self._embed(windows))
        values[:, [COLUMN[name] for name in EMOTIONS]] = torch.cat(
            [
                self._emotions(windows[start : start + SENTENCES_PER_PASS])
                for start in range(0, len(windows), SENTENCES_PER_PASS)
            ]
        )
        return values.numpy()

    def _embed(self, windows: Sequence[Wave]) -> torch.Tensor:
        embeddings = torch.stack(self._batched(windows, lambda batch: list(self._voiceclap(batch))))
        if embeddings.shape[1] != self._voice_heads.width:
            raise MosscapError(
                f"{self._folders[repos.VOICECLAP]} gives embeddings of {embeddings.shape[1]} values, but the "
                f"heads in {self._folders[repos.VOICENET]} read {self._voice_heads.width}."
            )
        return embeddings

    def _emotions(self, windows: Sequence[Wave]) -> torch.Tensor:
        frames = torch.stack(self._batched(windows, lambda batch: list(self._bud_e(batch).flatten(1))))
        return self.emotion_heads(frames)

    def _batched(
        self, windows: Sequence[Wave], run: Callable[[list[Wave]], Sequence[Result]]
    ) -> list[Result]:
        return self._batcher.run(windows, run, padded_to_s=WINDOW_S)
