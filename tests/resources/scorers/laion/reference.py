"""LAION's scoring done the plain way: one clip and one head at a time, nothing fused or streamed."""

import json

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional as F
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from mosscap_resources.scorers.catalog import EMOTIONS, SCORES
from tests.resources.scorers.laion import checkpoints
from tests.resources.scorers.laion.voiceclap.configuration_voiceclap import VoiceCLAPConfig
from tests.resources.scorers.laion.voiceclap.modeling_voiceclap import VoiceCLAP


def _under(prefix, state):
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


class Reference:
    def __init__(self, folder):
        self.folder = folder
        config = json.loads((folder / "voiceclap-commercial/config.json").read_text())
        self.voiceclap = VoiceCLAP(VoiceCLAPConfig(**config)).eval()
        self.voiceclap.load_state_dict(load_file(folder / "voiceclap-commercial/model.safetensors"))
        self.bud_e = self._encoder(
            _under("model.encoder.", load_file(folder / "BUD-E-Whisper/model.safetensors"))
        )
        self.locator = self._read(checkpoints.LOCATOR_FILE)
        self.locator_encoder = self._encoder(_under("whisper.encoder.", self.locator))

    def _read(self, name):
        return torch.load(self.folder / name, weights_only=False)

    def _encoder(self, state):
        encoder = WhisperEncoder(WhisperConfig.from_pretrained(self.folder / "BUD-E-Whisper")).eval()
        encoder.load_state_dict(state)
        return encoder

    def _frames(self, encoder, wave):
        features = WhisperFeatureExtractor()(wave, sampling_rate=16_000, return_tensors="pt").input_features
        return encoder(features).last_hidden_state[0]

    @torch.no_grad()
    def scores(self, wave):
        embedding = self.voiceclap.encode_waveform(torch.from_numpy(wave))[0]
        frames = self._frames(self.bud_e, wave).flatten()
        return np.array(
            [
                self._emotion(name, frames) if name in EMOTIONS else self._voice(name, embedding)
                for name in SCORES
            ]
        )

    def _voice(self, name, embedding):
        head = self._read(checkpoints.HEAD_FILES[name])
        state = head["state_dict"]
        standard = (embedding - torch.as_tensor(head["mu"]).flatten()) / torch.as_tensor(head["sd"]).flatten()
        hidden = F.gelu(F.linear(standard, state["f1.weight"], state["f1.bias"]))
        top = len(head["levels"]) - 1 if "levels" in head else {"genuineness": 6, "blend": 10}[name]
        return F.linear(hidden, state["f2.weight"], state["f2.bias"]).clamp(0, top).item()

    def _emotion(self, name, frames):
        stored = self._read(checkpoints.HEAD_FILES[name])
        state = {key.replace("_orig_mod.", ""): value for key, value in stored.items()}
        mlp = checkpoints.emotion_mlp().eval()
        mlp.load_state_dict(_under("mlp.", state))
        return mlp(F.linear(frames, state["proj.weight"], state["proj.bias"])).item()

    @torch.no_grad()
    def burst_frames(self, wave):
        state = self.locator
        frames = self._frames(self.locator_encoder, wave)
        hidden = F.gelu(F.linear(frames, state["proj.0.weight"], state["proj.0.bias"]))
        hidden = F.gelu(F.conv1d(hidden.T, state["temporal.0.weight"], state["temporal.0.bias"], padding=3))
        return F.linear(hidden.T, state["out.weight"], state["out.bias"]).sigmoid()[:, 0].numpy()

    @torch.no_grad()
    def burst_classes(self, cut):
        embedding = self.voiceclap.encode_waveform(torch.from_numpy(cut))
        logits = []
        for name in checkpoints.CLASSIFIER_FILES:
            mlp = checkpoints.burst_mlp(embedding.shape[1]).eval()
            mlp.load_state_dict(_under("net.", self._read(name)["state_dict"]))
            logits.append(mlp(embedding)[0])
        return (sum(logits) / len(logits)).softmax(0).numpy()
