"""Whisper through transformers' own model: float32 on a CPU, and everything on a GPU."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration
from transformers.utils.logging import disable_progress_bar

from mosscap_resources.asr.whisper.model import WINDOW_S, DecoderStep, Vocabulary
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype, unpadded_on_cpu
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.system.threads import Result


class TorchWhisper:
    def __init__(self, folder: Path, compute: ComputeSettings) -> None:
        disable_progress_bar()
        dtype = torch_dtype(compute, float16_is_safe=True)
        model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype)
        self._model = model.to(torch_device(compute)).eval()
        self._extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
        self._alignment_heads = Vocabulary(folder).alignment_heads
        self._batcher = PaddedBatcher(unpadded_on_cpu(compute))

    def run(
        self,
        waves: Sequence[Wave],
        decode: Callable[[DecoderStep, int], list[Result]],
        *,
        whole_window: bool = True,
    ) -> list[Result]:
        """This model takes only whole windows."""
        with torch.inference_mode():
            return self._batcher.run(
                waves, lambda batch: decode(self._start_decoding(batch), len(batch)), padded_to_s=WINDOW_S
            )

    def forced_logits(self, waves: Sequence[Wave]) -> list[Callable[[list[int]], Floats]]:
        @torch.inference_mode()
        def logits(encoded: torch.Tensor, tokens: list[int]) -> Floats:
            given = torch.tensor([tokens], device=encoded.device)
            output = self._model.model.decoder(input_ids=given, encoder_hidden_states=encoded[None])
            return np.asarray(self._model.proj_out(output.last_hidden_state[0]).float().cpu())

        with torch.inference_mode():
            encoded = self._batcher.run(waves, lambda batch: list(self._encode(batch)), padded_to_s=WINDOW_S)
        return [partial(logits, each) for each in encoded]

    def _encode(self, waves: list[Wave]) -> torch.Tensor:
        model = self._model
        features = self._extractor(waves, sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt").input_features
        model.set_attn_implementation("sdpa")
        encoded: torch.Tensor = model.model.encoder(features.to(model.device, model.dtype)).last_hidden_state
        return encoded

    def _start_decoding(self, waves: list[Wave]) -> DecoderStep:
        model, encoded = self._model, self._encode(waves)
        # Only eager attention reports its weights, which the word times come from.
        model.set_attn_implementation("eager")
        kv_cache = None

        def step(tokens: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
            nonlocal kv_cache
            output = model.model.decoder(
                input_ids=torch.from_numpy(tokens).to(model.device),
                encoder_hidden_states=encoded,
                cache=kv_cache,
                use_cache=True,
                output_attentions=True,
            )
            kv_cache = output.cache
            logits = model.proj_out(output.last_hidden_state[:, -1])
            attention = [output.cross_attentions[layer][:, head, -1] for layer, head in self._alignment_heads]
            return logits.float().cpu().numpy(), torch.stack(attention, dim=1).float().cpu().numpy()

        return step
