"""Humaneness Ears done the plain way: torch modules under the release's key names, one wave at a time."""

import json

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

GROUPS = [
    ("emotion", 40, 64), ("voicenet", 57, 32), ("genuineness_blend_quality", 3, 32),
    ("empathic_plus", 19, 64), ("audiobox", 4, 32), ("dnsmos", 7, 32), ("burst_count", 1, 32),
    ("voiceclap_attributes", 61, 64),
]  # fmt: skip


def perceptron(inputs, hidden, outputs):
    return nn.Sequential(
        nn.LayerNorm(inputs), nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs)
    )


class Mixture(nn.Module):
    def __init__(self, config, size):
        super().__init__()
        self.project = perceptron(config.d_model, size, size)
        self.gate, self.out_norm = nn.Linear(size, 1), nn.LayerNorm(size)
        self.layer_bias = nn.Parameter(torch.randn(config.encoder_layers))

    def forward(self, states):
        projected = self.project(states.mean(1))
        return self.out_norm((self.gate(projected)[:, 0] + self.layer_bias).softmax(0) @ projected)


class Reference(nn.Module):
    def __init__(self, config, classes=53):
        super().__init__()
        width, half = config.d_model, config.d_model // 2
        self.encoder = WhisperEncoder(config)
        self.score_head = perceptron(4 * width, 512, 192)
        self.score_mix = nn.ModuleDict({name: Mixture(config, size) for name, _, size in GROUPS})
        self.score_delta = nn.ModuleDict({name: nn.Linear(size, count) for name, count, size in GROUPS})
        per_frame = nn.LayerNorm(width), nn.Linear(width, half), nn.GELU()
        over_time = nn.Conv1d(half, half, 7, padding=3), nn.GELU(), nn.Conv1d(half, 1, 1)
        self.frame_head = nn.Sequential(*per_frame, *over_time)
        self.proposal_head = nn.Conv1d(half, 2, 3, padding=1)
        self.event_mix, self.event_head = Mixture(config, 64), perceptron(width + 64, 256, classes)
        for unused, size, outputs in (("timbre", 128, 128), ("identity", 128, 250), ("cps", 32, 1)):
            self.add_module(f"{unused}_mix", Mixture(config, size))
            self.add_module(f"{unused}_head", perceptron(4 * width + size, 512, outputs))
        self.eval().requires_grad_(False)

    @classmethod
    def read(cls, folder, size="base"):
        model = cls(WhisperConfig.from_pretrained(folder / size))
        model.load_state_dict(load_file(folder / size / "model.safetensors"))
        model.normalization = json.loads((folder / "training_normalization.json").read_text())
        return model

    def states(self, wave):
        mel = WhisperFeatureExtractor()(wave, sampling_rate=16_000, padding="longest", return_tensors="pt")
        mel = F.pad(mel.input_features, (0, mel.input_features.shape[2] % 2))
        x = F.gelu(self.encoder.conv2(F.gelu(self.encoder.conv1(mel)))).mT
        x = x + self.encoder.embed_positions.weight[: x.shape[1]]
        return torch.cat([x := layer(x, None) for layer in self.encoder.layers])

    def outputs(self, wave):
        states = self.states(wave)
        last = self.encoder.layer_norm(states[-1])
        pooled = torch.cat(
            [last.mean(0), last.amin(0), last.amax(0), last.std(0, correction=0).clamp_min(1e-4)]
        )
        corrections = [self.score_delta[name](self.score_mix[name](states)) for name, _, _ in GROUPS]
        return self.score_head(pooled) + torch.cat(corrections)

    def scores(self, wave):
        """By the release's names."""
        names, mean, std = (self.normalization[f"score_{key}"] for key in ("names", "mean", "std"))
        return dict(zip(names, self.outputs(wave).numpy() * np.array(std) + mean, strict=True))

    def frames(self, wave):
        x = self.frame_head[:3](self.encoder.layer_norm(self.states(wave)[-1])).T
        onset, log_length = self.proposal_head(x)
        return self.frame_head[3:](x)[0].sigmoid(), onset.sigmoid(), log_length

    def event_class(self, wave, frames):
        states = self.states(wave)[:, frames]
        own = self.encoder.layer_norm(states[-1]).mean(0)
        return self.event_head(torch.cat([own, self.event_mix(states)])).softmax(0)
