"""Stands where LAION's model code would: the same entry point, and the steps that LAION describes for it."""

import torch
from transformers import PreTrainedModel, WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from .configuration_voiceclap import VoiceCLAPConfig

CHUNK = 480_000


class VoiceCLAP(PreTrainedModel):
    config_class = VoiceCLAPConfig

    def __init__(self, config):
        super().__init__(config)
        whisper = WhisperConfig(**config.whisper)
        self.audio_encoder = WhisperEncoder(whisper)
        self.audio_proj = torch.nn.Linear(whisper.d_model, config.embed_dim)
        self.text_encoder = torch.nn.Parameter(torch.zeros(config.text_weights))
        # Not saved with the weights, so a loader that skips this line leaves it uninitialised.
        filters = torch.tensor(WhisperFeatureExtractor().mel_filters.T, dtype=torch.float32)
        self.register_buffer("mel_filters", filters, persistent=False)
        self.post_init()

    def encode_waveform(self, waveform, sample_rate=16_000):
        batch = torch.atleast_2d(waveform)
        chunks = torch.nn.functional.pad(batch, (0, -batch.shape[1] % CHUNK)).reshape(-1, CHUNK)
        window = torch.hann_window(400, device=chunks.device)
        power = torch.stft(chunks, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
        mel = (self.mel_filters @ power.contiguous()).clamp_min(1e-10).log10()
        mel = (torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8) + 4) / 4
        pooled = self.audio_proj(self.audio_encoder(mel).last_hidden_state.mean(1))
        units = torch.nn.functional.normalize(pooled, dim=-1).unflatten(0, (len(batch), -1))
        return torch.nn.functional.normalize(units.mean(1), dim=-1)
