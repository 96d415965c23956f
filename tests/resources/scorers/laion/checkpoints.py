"""Seeded random weights with the file names, keys and layouts of LAION's.

Their scores mean nothing. Names are spelled out here, not imported from the loader, so that a slip in either
shows.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, RANGES, SCORES
from tests.resources.scorers.laion.voiceclap.configuration_voiceclap import VoiceCLAPConfig
from tests.resources.scorers.laion.voiceclap.modeling_voiceclap import VoiceCLAP

SMALL = {"d_model": 6, "encoder_layers": 1, "encoder_attention_heads": 1, "encoder_ffn_dim": 16}
REAL = {"d_model": 768, "encoder_layers": 12, "encoder_attention_heads": 12, "encoder_ffn_dim": 3072}
BURST_CLASSES = [
    "Affirmative Grunt", "Breathy Giggle", "Chuckle", "Deep Breath", "Exasperated Sigh", "Exhausted Groan",
    "Frustrated Groan", "Heavy Breathing", "Humming", "Panting", "Relief Sigh", "Scream", "Sharp Inhale",
    "Soft Hum", "Wistful Sigh", "Yawn", "no_burst",
]  # fmt: skip
MANY_BURST_CLASSES = [
    "Cough", "Quiet Sob", "Slap Face", "Finger Snaps", *(f"Burst {n}" for n in range(78)), "no_burst"
]  # fmt: skip
STEMS = {
    "Astonishment/Surprise": "Astonishment_Surprise",
    "Emotional Numbness": "Emotional_Numbness",
    "Fatigue/Exhaustion": "Fatigue_Exhaustion",
    "Hope/Optimism": "Hope_Enthusiasm_Optimism",
    "Impatience and Irritability": "Impatience_and_Irritability",
    "Intoxication/Altered States": "Intoxication_Altered_States_of_Consciousness",
    "Jealousy & Envy": "Jealousy_&_Envy",
    "Malevolence/Malice": "Malevolence_Malice",
    "Pleasure/Ecstasy": "Pleasure_Ecstasy",
    "Sexual Lust": "Sexual_Lust",
    "Thankfulness/Gratitude": "Thankfulness_Gratitude",
}
HEAD_FILES = {
    **{code: f"voicenet-dimension-predictors-commercial/regression/{code}.pt" for code in DIMENSIONS},
    **{name: f"Empathic-Insight-Voice-Plus/model_{STEMS.get(name, name)}_best.pth" for name in EMOTIONS},
    "genuineness": "voiceclap-commercial-genuineness/genuineness_head.pt",
    "blend": "voiceclap-commercial-vocalburst-blend/blend_head_commercial.pt",
}
LOCATOR_FILE = "vocalburst-locator/model_v2.pt"
CLASSIFIER_FILES = [f"vocal-burst-detector-commercial/vocal_burst_mlp_prod_s{seed}.pt" for seed in range(5)]
MANY_CLASSES_FILE = "vocal-burst-detector-v2/vocal_burst_mlp_v2.pt"


def write_checkpoints(folder, *, real_size=False) -> None:
    """A complete folder for `laion.folder`: about 95 MB, or 13 GB at real size.

    Its baseline_stats.json is made up too, so it is used only if `laion.baseline_file` names it.
    """
    folder = Path(folder)
    whisper = REAL if real_size else SMALL
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        embeddings = _write_voiceclap(folder / "voiceclap-commercial", whisper, real_size)
        _write_voice_heads(folder, embeddings)
        _write_bud_e(folder / "BUD-E-Whisper", whisper)
        _write_emotion_heads(folder, 1500 * whisper["d_model"])
        _write_bursts(folder, whisper, embeddings.shape[1])
    _write_baseline(folder / "baseline_stats.json")


def hum(seconds, seed):
    """A seeded, voice-like wave: syllables of harmonics over a little noise."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * 16_000)) / 16_000
    pitch, rate = random.uniform(90, 260), random.uniform(1, 3)
    tone = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 9))
    envelope = np.sin(2 * np.pi * rate * time).clip(0)
    return (0.2 * tone * envelope + random.normal(0, 0.003, len(time))).astype(np.float32)


def rewrite(path, change):
    """Replace a checkpoint, or a link to one, with a copy that `change` has altered."""
    content = torch.load(path, weights_only=False)
    change(content)
    path.unlink()
    torch.save(content, path)


def _save(content, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, path)


def _listening(encoder):
    """Scale the convolutions so that the audio, and not only the position, shapes the frames."""
    for convolution in (encoder.conv1, encoder.conv2):
        nn.init.kaiming_normal_(convolution.weight)
    return encoder


def _prefixed(prefix, module):
    return {prefix + key: value for key, value in module.state_dict().items()}


def _write_voiceclap(folder, whisper, real_size):
    sizes = {"embed_dim": 768, "text_weights": 24_400_000} if real_size else {"embed_dim": 24}
    config = VoiceCLAPConfig(whisper=whisper, **sizes)
    model = VoiceCLAP(config).eval()
    _listening(model.audio_encoder)
    shutil.copytree(Path(__file__).parent / "voiceclap", folder, ignore=shutil.ignore_patterns("__*"))
    config.auto_map = {
        "AutoConfig": "configuration_voiceclap.VoiceCLAPConfig",
        "AutoModel": "modeling_voiceclap.VoiceCLAP",
    }
    config.save_pretrained(folder)
    save_file(model.state_dict(), folder / "model.safetensors")
    return torch.cat([model.encode_waveform(torch.from_numpy(hum(s, s))) for s in (1, 5, 12)])


def _write_voice_heads(folder, embeddings):
    width = embeddings.shape[1]
    for name in (*DIMENSIONS, "genuineness", "blend"):
        hidden = 64 if name in DIMENSIONS else 50
        head = nn.ModuleDict({"f1": nn.Linear(width, hidden), "f2": nn.Linear(hidden, 1)})
        head["f2"].weight *= 5
        head["f2"].bias.fill_(RANGES[name][1] / 2)
        content = {
            "state_dict": head.state_dict(),
            "mu": (embeddings.mean(0) + 0.003 * torch.randn(width)).numpy(),
            "sd": (embeddings.std(0) + 0.01 + 0.01 * torch.rand(width)).numpy(),
        }
        if name in DIMENSIONS:
            levels = [str(level) for level in range(int(RANGES[name][1]) + 1)]
            arch = {"D": width, "H": hidden, "p": 0.1, "out": 1}
            content |= {"arch": arch, "name": name, "levels": levels, "val_r": np.float64(0.5)}
        else:
            content |= {"arch": "mlp", "mu": content["mu"][None], "sd": torch.from_numpy(content["sd"])}
        _save(content, folder / HEAD_FILES[name])


def _write_bud_e(folder, whisper):
    config = WhisperConfig(**whisper)
    config.save_pretrained(folder)
    WhisperFeatureExtractor().save_pretrained(folder)
    weights = _prefixed("model.encoder.", _listening(WhisperEncoder(config)))
    save_file(weights | {"model.decoder.layer_norm.bias": torch.zeros(1)}, folder / "model.safetensors")


def emotion_mlp():
    layers = [nn.ReLU(), nn.Dropout()]
    for inputs, outputs in ((64, 64), (64, 32), (32, 16)):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout()]
    return nn.Sequential(*layers, nn.Linear(16, 1))


def _write_emotion_heads(folder, inputs):
    # Rotating one draw gives each head its own weights without drawing three billion numbers.
    projection = torch.randn(64, inputs) / inputs**0.5
    for index, name in enumerate(EMOTIONS):
        mlp = emotion_mlp()
        for layer in mlp[2::3]:
            nn.init.kaiming_normal_(layer.weight)
        mlp[-1].weight *= 0.3
        mlp[-1].bias.fill_(1)
        state = {"proj.weight": projection.roll(7 * index, 1), "proj.bias": torch.randn(64) / 10}
        state |= _prefixed("mlp.", mlp)
        prefix = "_orig_mod." if index % 2 else ""
        _save({prefix + key: value for key, value in state.items()}, folder / HEAD_FILES[name])


def burst_mlp(width, classes=BURST_CLASSES):
    layers = nn.Linear(width, 256), nn.BatchNorm1d(256), nn.GELU(), nn.Dropout(0.3)
    return nn.Sequential(*layers, nn.Linear(256, len(classes)))


def _write_bursts(folder, whisper, width):
    hidden = max(4, whisper["d_model"] // 2)
    state = _prefixed("whisper.encoder.", _listening(WhisperEncoder(WhisperConfig(**whisper))))
    state |= {"whisper.decoder.layer_norm.bias": torch.zeros(1)}
    state |= _prefixed("proj.0.", nn.Linear(whisper["d_model"], hidden))
    state |= _prefixed("temporal.0.", nn.Conv1d(hidden, hidden, 7))
    # Each span costs an encode, so at real size the locator marks each sentence as one.
    state |= {"out.weight": torch.randn(1, hidden), "out.bias": torch.full([1], 99.0 * (whisper == REAL))}
    _save(state, folder / LOCATOR_FILE)
    for name in (*CLASSIFIER_FILES, MANY_CLASSES_FILE):
        classes = MANY_BURST_CLASSES if name == MANY_CLASSES_FILE else BURST_CLASSES
        mlp = burst_mlp(width, classes)
        mlp[1].running_mean.normal_(0, 0.1)
        mlp[1].running_var.uniform_(0.005, 0.02)
        content = {
            "state_dict": _prefixed("net.", mlp),
            "arch": {"D": width, "H": 256, "C": len(classes), "dropout": 0.3},
            "classes": classes,
            "encoder": "voiceclap-commercial",
        }
        _save(content, folder / name)


def _write_baseline(path):
    groups = dict.fromkeys(DIMENSIONS, "voicenet") | dict.fromkeys(EMOTIONS, "emonet")
    baseline = {"_meta": {"description": "Made up, to go with generated weights."}}
    for name in SCORES:
        centre = 1.0 if name in EMOTIONS else RANGES[name][1] / 2
        baseline[name] = {
            **{"mean": centre, "median": centre, "std": 0.5, "mad": 0.3372, "spread": 0.5},
            **{"p10": centre - 0.6, "p90": centre + 0.6, "n": 1000, "group": groups.get(name, "quality")},
        }
    path.write_text(json.dumps(baseline))
