"""Parakeet through transformers' own model: float32 on a CPU, and everything on a GPU."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from transformers import ParakeetFeatureExtractor, ParakeetForTDT
from transformers.utils.logging import disable_progress_bar

from mosscap_resources.asr.parakeet.likelihood import Transducer
from mosscap_resources.asr.parakeet.model import TdtToken, at_least_one_frame
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype, unpadded_on_cpu
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave


class _DeepEnough(Exception):
    """Leaves the encoder once the last wanted layer has run."""


class TorchParakeet:
    def __init__(self, folder: Path, compute: ComputeSettings) -> None:
        disable_progress_bar()
        self._device = torch_device(compute)
        self._model = (
            ParakeetForTDT.from_pretrained(folder, dtype=torch_dtype(compute)).to(self._device).eval()
        )
        self._extractor = ParakeetFeatureExtractor(
            feature_size=self._model.config.encoder_config.num_mel_bins
        )
        self._batcher = PaddedBatcher(unpadded_on_cpu(compute))

    def layer_states(self, waves: Sequence[Wave], layers: Sequence[int]) -> list[Floats]:
        return self._batcher.run(waves, partial(self.batch_states, layers=layers))

    def tokens(self, waves: Sequence[Wave]) -> list[list[TdtToken]]:
        return self._batcher.run(waves, self.batch_tokens)

    def transducers(self, waves: Sequence[Wave]) -> list[Transducer]:
        return self._batcher.run(waves, self._batch_transducers)

    @torch.inference_mode()
    def batch_states(self, waves: list[Wave], layers: Sequence[int]) -> list[Floats]:
        inputs, lengths = self._inputs(waves)
        kept = {}

        def keep(index: int, _layer: Any, _inputs: Any, output: torch.Tensor) -> None:
            kept[index] = output
            if index == max(layers):
                raise _DeepEnough

        with ExitStack() as hooks, suppress(_DeepEnough):
            for index in set(layers):
                hooks.enter_context(
                    self._model.encoder.layers[index].register_forward_hook(partial(keep, index))
                )
            self._model.encoder(**inputs)
        states = torch.stack([kept[index] for index in layers], dim=1).float().cpu().numpy()
        return [each[:, :length].copy() for each, length in zip(states, lengths, strict=True)]

    @torch.inference_mode()
    def batch_tokens(self, waves: list[Wave]) -> list[list[TdtToken]]:
        inputs, lengths = self._inputs(waves)
        config = self._model.config
        probabilities = []

        def record_probability(_tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            probabilities.append(logits[:, : config.vocab_size].float().softmax(-1).amax(-1))
            return logits

        steps = config.max_symbols_per_step * max(lengths)
        output = self._model.generate(**inputs, max_new_tokens=steps, logits_processor=[record_probability])
        ids, durations = output.sequences[:, 1:], output.durations[:, 1:]
        starts = durations.cumsum(1) - durations
        columns = (each.tolist() for each in (ids, starts, durations, torch.stack(probabilities, dim=1)))
        return [
            [
                token
                for token in map(TdtToken, *steps)
                if token.frame < length and token.id not in (config.blank_token_id, config.pad_token_id)
            ]
            for length, *steps in zip(lengths, *columns, strict=True)
        ]

    @torch.inference_mode()
    def _batch_transducers(self, waves: list[Wave]) -> list[Transducer]:
        inputs, lengths = self._inputs(waves)
        encoded = self._model.get_audio_features(**inputs).pooler_output
        return [self._transducer(frames[:length]) for frames, length in zip(encoded, lengths, strict=True)]

    def _transducer(self, frames: torch.Tensor) -> Transducer:
        config, decoder = self._model.config, self._model.decoder

        @cache
        def predict(tokens: tuple[int, ...]) -> tuple[torch.Tensor, Any]:
            token, memory = (tokens[-1], predict(tokens[:-1])[1]) if tokens else (config.blank_token_id, None)
            output, memory = decoder.lstm(decoder.embedding.weight[token][None], memory)
            return decoder.decoder_projector(output), memory

        @torch.inference_mode()
        def joint(tokens: tuple[int, ...], at: slice) -> list[Floats]:
            logits = self._model.joint(predict(tokens)[0], frames[at]).float()
            return [part.softmax(-1).cpu().numpy() for part in logits.tensor_split([config.vocab_size], -1)]

        return Transducer(len(frames), joint, config.blank_token_id, config.durations)

    def _inputs(self, waves: list[Wave]) -> tuple[dict[str, torch.Tensor], list[int]]:
        features = self._extractor(
            [at_least_one_frame(wave) for wave in waves], sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt"
        )
        factor = self._model.config.encoder_config.subsampling_factor
        lengths = (features["attention_mask"].sum(1) + factor - 1) // factor
        return dict(features.to(self._device, self._model.dtype)), lengths.tolist()
