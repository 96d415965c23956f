"""The encoder through transformers' own layers: float32 on a CPU, and everything on a GPU."""

from collections.abc import Callable, Sequence

import torch
from safetensors.torch import load_file
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.checkpoint import WEIGHTS
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype, unpadded_on_cpu
from mosscap_resources.inference.torch_checkpoint import load_weights
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.ears.model import States
from mosscap_resources.scorers.ears.release import ENCODER, Release
from mosscap_resources.system.threads import Result


class TorchEncoder:
    def __init__(self, release: Release, compute: ComputeSettings) -> None:
        config = WhisperConfig.from_pretrained(release.checkpoint, attn_implementation="sdpa")
        with torch.device("meta"):
            encoder = WhisperEncoder(config)
        load_weights(encoder, release.checkpoint / WEIGHTS, load_file(release.checkpoint / WEIGHTS), ENCODER)
        self._device, self._dtype = torch_device(compute), torch_dtype(compute)
        self._encoder = encoder.to(self._device, torch.float32)
        self._extractor = WhisperFeatureExtractor(feature_size=config.num_mel_bins)
        self._batcher = PaddedBatcher(unpadded_on_cpu(compute))

    def run(self, waves: Sequence[Wave], read: Callable[[States], Result]) -> list[Result]:
        return self._batcher.run(
            waves, lambda batch: [read(each.cpu().numpy()) for each in self._states(batch)]
        )

    @torch.inference_mode()
    def _states(self, waves: list[Wave]) -> list[torch.Tensor]:
        """The encoder's own `forward` takes only 30 s, so its layers are called one by one."""
        encoder, mels = self._encoder, [self._log_mel(wave) for wave in waves]
        # Zeros are what the first convolution would see past a lone wave's end; the second stops short of it.
        batch = pad_sequence(mels, batch_first=True).mT.to(self._device)
        lengths = [len(mel) // 2 for mel in mels]
        padding = torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]
        mask = torch.where(padding, -torch.inf, 0)[:, None, None].to(self._device, self._dtype)
        # As it was trained: products in half precision, and the sums between layers in float32.
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            x = gelu(encoder.conv2(gelu(encoder.conv1(batch)))).mT
            states = [x + encoder.embed_positions.weight[: max(lengths)]]
            for layer in encoder.layers:
                states.append(layer(states[-1], mask))
        return [
            torch.stack([each[row, :length] for each in states[1:]]) for row, length in enumerate(lengths)
        ]

    def _log_mel(self, wave: Wave) -> torch.Tensor:
        """[an even number of frames, bands]. Alone, since the last frames would see a batch's padding."""
        [mel] = self._extractor(
            wave, sampling_rate=MODEL_SAMPLE_RATE, padding="longest", return_tensors="pt"
        ).input_features
        return torch.nn.functional.pad(mel, (0, mel.shape[1] % 2)).T
