"""The encoders under LAION's heads. Each pads its input to 30 s, so batching changes nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from mosscap_resources.asr.whisper.model import WINDOW_SAMPLES
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.torch_checkpoint import load_weights, read_checkpoint
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave


class VoiceClap:
    """Waves to unit embeddings, through the model code that LAION publishes beside the weights.

    Always float32: the heads divide by each component's small spread, which would magnify rounding.
    """

    def __init__(self, folder: Path, device: torch.device) -> None:
        # from_pretrained would leave buffers that are not in the file, such as a mel filter bank,
        # uninitialised, and would fill missing weights with random values.
        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=True, local_files_only=True)
            model = AutoModel.from_config(config, trust_remote_code=True)
        except (ImportError, OSError, ValueError, SyntaxError) as error:
            raise MosscapError(f"The VoiceCLAP model code in {folder} cannot be loaded: {error}") from error
        weights = folder / "model.safetensors"
        load_weights(model, weights, read_checkpoint(weights))
        self._model = model.to(device, torch.float32)
        self._device = device

    def __call__(self, waves: Sequence[Wave]) -> torch.Tensor:
        """[waves, width], on the CPU."""
        padded = np.stack([pad_to(wave, WINDOW_SAMPLES) for wave in waves])
        embeddings = self._model.encode_waveform(torch.from_numpy(padded).to(self._device, torch.float32))
        return torch.nn.functional.normalize(embeddings.float(), dim=-1).cpu()


class WhisperFrames:
    """Waves to encoder frames, 50 a second. `folder` gives the architecture and `path` the weights."""

    def __init__(
        self,
        folder: Path,
        path: Path,
        state: Mapping[str, Any],
        prefix: str,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        try:
            config = WhisperConfig.from_pretrained(folder, attn_implementation="sdpa")
            self._extractor = WhisperFeatureExtractor.from_pretrained(folder)
        except (OSError, ValueError) as error:
            raise MosscapError(f"The Whisper configuration in {folder} cannot be read: {error}") from error
        with torch.device("meta"):
            encoder = WhisperEncoder(config)
        load_weights(encoder, path, state, prefix)
        self._encoder = encoder.to(device, dtype)
        self.device, self.dtype = device, dtype
        self.frames: int = config.max_source_positions
        self.width: int = config.d_model

    def __call__(self, waves: Sequence[Wave]) -> torch.Tensor:
        """[waves, frames, width], on the device."""
        features = self._extractor(
            list(waves), sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt", device=str(self.device)
        ).input_features
        return self._encoder(features.to(self.device, self.dtype)).last_hidden_state
