"""A folder with the release's files, keys and names, and seeded random heads. Its scores mean nothing."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import WhisperConfig

from mosscap_resources.asr.whisper.model import fetch
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, RANGES
from tests.resources.scorers.ears.reference import Reference
from tests.resources.scorers.laion.checkpoints import REAL, STEMS, hum

SMALL = {"d_model": 32, "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 64}
REAL_SIZES = {
    "base": {"d_model": 512, "encoder_layers": 6, "encoder_attention_heads": 8, "encoder_ffn_dim": 2048},
    "medium": REAL,
}
WHISPERS = {"base": "openai/whisper-base", "medium": "openai/whisper-small"}
OUTPUTS = {
    **{name: "emo_" + STEMS.get(name, name).replace("&", "and") for name in EMOTIONS},
    **{code: f"vn_{code}_reg" for code in DIMENSIONS},
    "genuineness": "genuineness_0_6",
    "blend": "blend_0_10",
}
OTHER_OUTPUTS = [f"voiceclap_attribute:{name}" for name in (*EMOTIONS, *range(53))]
CLASSES = [
    "Other / rare burst",
    "Breath",
    "Chuckle",
    "Cough",
    "Quiet Sob",
    *(f"Burst {n}" for n in range(48)),
]


def write_release(folder, size="base", *, sizes=SMALL, real_encoder=False, waves=None) -> Path:
    """Each score spreads over `waves` as far as the folder's baseline says."""
    folder = Path(folder)
    whisper = fetch(WHISPERS[size]) if real_encoder else None
    config = WhisperConfig.from_pretrained(whisper) if whisper else WhisperConfig(**sizes)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(len(size))
        model = Reference(config)
        for name, weight in model.named_parameters():
            if weight.ndim == 1:  # so that no norm or bias can be left out unnoticed
                weight += 0.1 * torch.randn_like(weight)
            elif name.startswith("encoder."):
                nn.init.kaiming_normal_(weight)
    if whisper:
        weights = load_file(whisper / "model.safetensors")
        model.encoder.load_state_dict(
            {key: weights[f"model.encoder.{key}"] for key in model.encoder.state_dict()}
        )
    _standardise(model, waves or [hum(0.5 + seed / 2, seed) for seed in range(8)])
    config.save_pretrained(folder / size)
    save_file(model.state_dict(), folder / size / "model.safetensors")

    names = [*OUTPUTS.values(), *OTHER_OUTPUTS]
    centres = [0.3 if name in EMOTIONS else RANGES[name][1] / 2 for name in OUTPUTS] + [99] * 93
    spreads = [0.3 + index / 1000 for index in range(len(names))]
    targets = {
        name: {"mean": centre, "std": spread, "n": 1000}
        for name, centre, spread in zip(names, centres, spreads, strict=True)
    }
    for name, content in {
        "training_normalization": {"score_names": names, "score_mean": centres, "score_std": spreads},
        "baseline_stats_humaneness_medium_speech": {"_raw_targets": targets},
        "classes": {"names": CLASSES},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def rewrite(path, change):
    """Replace a file, or a link to one, with a copy that `change` has altered."""
    is_json = path.suffix == ".json"
    content = json.loads(path.read_text()) if is_json else load_file(path)
    change(content)
    path.unlink()
    path.write_text(json.dumps(content)) if is_json else save_file(content, path)


def _standardise(model, waves):
    outputs = torch.stack([model.outputs(wave) for wave in waves])
    model.score_head[3].bias -= outputs.mean(0)
    spreads = outputs.std(0)
    own_spreads = spreads.split([len(layer.bias) for layer in model.score_delta.values()])
    for layer, spread in [
        (model.score_head[3], spreads),
        *zip(model.score_delta.values(), own_spreads, strict=True),
    ]:
        layer.weight /= spread[:, None]
        layer.bias /= spread
