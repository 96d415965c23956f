"""The release's files: where they lie, and whether they hold what the graphs read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open

from mosscap_resources.asr.whisper.model import FRAMES_PER_S, WINDOW_S
from mosscap_resources.errors import MosscapError, first_problem
from mosscap_resources.inference import hub
from mosscap_resources.inference.checkpoint import WEIGHTS, Shape, checked_tensors, linear_shapes, read_json
from mosscap_resources.scorers.catalog import SCORES, score_named

Content = TypeVar("Content", bound=BaseModel)

HUB_ID = "laion/humaneness-ears-base-medium"
REVISION = "818506970d93c809a3295a0a02c40dee8ff2bfc3"
NORMALIZATION, CLASSES = "training_normalization.json", "classes.json"
ENCODER = "encoder."
FAMILIES = {
    "emotion": (40, 64),
    "voicenet": (57, 32),
    "genuineness_blend_quality": (3, 32),
    "empathic_plus": (19, 64),
    "audiobox": (4, 32),
    "dnsmos": (7, 32),
    "burst_count": (1, 32),
    "voiceclap_attributes": (61, 64),
}
"""The groups of outputs in their order: how many each has, and the width of its mixture of layers."""
OUTPUTS = sum(count for count, _ in FAMILIES.values())


class _Sizes(BaseModel):
    d_model: PositiveInt
    encoder_layers: PositiveInt
    encoder_attention_heads: PositiveInt
    encoder_ffn_dim: PositiveInt
    num_mel_bins: PositiveInt


class _Normalization(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    score_names: list[str] = Field(min_length=OUTPUTS, max_length=OUTPUTS)
    score_mean: list[float] = Field(min_length=OUTPUTS, max_length=OUTPUTS)
    score_std: list[float] = Field(min_length=OUTPUTS, max_length=OUTPUTS)


class _Classes(BaseModel):
    names: list[str]


@dataclass(frozen=True)
class Release:
    """Its arrays have a value for each name in SCORES."""

    checkpoint: Path
    """The folder of one size's configuration and weights."""
    layers: int
    slots: NDArray[np.intp]
    mean: NDArray[np.float32]
    std: NDArray[np.float32]
    classes: list[str]


def model_files(size: str) -> list[str]:
    return [NORMALIZATION, CLASSES, f"{size}/config.json", f"{size}/{WEIGHTS}"]


def fetch(folder: str, files: list[str]) -> Path:
    """A copy of the repository: `folder`, or the Hub's if that is empty."""
    return hub.fetch(str(Path(folder).absolute()) if folder else HUB_ID, files, REVISION)


def open_release(folder: str, size: str) -> Release:
    """Fetches the files and checks every key and shape, without reading the weights."""
    root = fetch(folder, model_files(size))
    normalization = _read(root / NORMALIZATION, _Normalization)
    slot_of = {score_of(name): slot for slot, name in enumerate(normalization.score_names)}
    if missing := [name for name in SCORES if name not in slot_of]:
        raise MosscapError(f"{root / NORMALIZATION} names no output for {', '.join(missing[:6])}.")
    slots = np.array([slot_of[name] for name in SCORES])
    mean, std = np.array([normalization.score_mean, normalization.score_std], np.float32)[:, slots]
    sizes, classes = _read(root / size / "config.json", _Sizes), _read(root / CLASSES, _Classes).names
    _check_weights(root / size / WEIGHTS, _encoder_shapes(sizes) | _head_shapes(sizes, len(classes)))
    return Release(root / size, sizes.encoder_layers, slots, mean, std, classes)


def score_of(output: str) -> str | None:
    """Our name for an output. Some that are none of the 99 have an emotion's name under another prefix."""
    found = re.fullmatch(r"emo_(.+)|vn_(.+)_reg|(genuineness)_0_6|(blend)_0_10", output)
    if not found:
        return None
    name = "".join(found.groups(""))
    return score_named(name) or score_named(name.replace("_and_", "&"))


def _read(path: Path, content: type[Content]) -> Content:
    try:
        return content.model_validate(read_json(path))
    except ValidationError as error:
        raise MosscapError(f"{path}: {first_problem(error)}.") from None


def _check_weights(path: Path, shapes: dict[str, Shape]) -> None:
    try:
        with safe_open(path, "numpy") as file:
            stored: dict[str, Any] = {key: file.get_slice(key) for key in file.keys()}  # noqa: SIM118
            found = {key: np.broadcast_to(0, each.get_shape()) for key, each in stored.items()}
            types = {stored[key].get_dtype() for key in checked_tensors(path, found, shapes, others=True)}
    except (OSError, SafetensorError) as error:
        raise MosscapError(
            f"{path} is damaged or is not a checkpoint; download it again. ({error})"
        ) from error
    if unreadable := sorted(types - {"F32", "F16"}):
        raise MosscapError(f"{path} holds {unreadable[0]} weights, but float32 or float16 is needed.")


def _encoder_shapes(sizes: _Sizes) -> dict[str, Shape]:
    width, hidden = sizes.d_model, sizes.encoder_ffn_dim
    layer = _norm("self_attn_layer_norm", width) | _norm("final_layer_norm", width)
    layer |= linear_shapes("fc1", hidden, width) | linear_shapes("fc2", width, hidden)
    for part in ("q", "k", "v", "out"):
        layer |= linear_shapes(f"self_attn.{part}_proj", width, width)
    del layer["self_attn.k_proj.bias"]
    shapes = linear_shapes("conv1", width, sizes.num_mel_bins, 3) | linear_shapes("conv2", width, width, 3)
    shapes |= {"embed_positions.weight": (WINDOW_S * FRAMES_PER_S, width)} | _norm("layer_norm", width)
    shapes |= {
        f"layers.{n}.{key}": shape for n in range(sizes.encoder_layers) for key, shape in layer.items()
    }
    return {ENCODER + key: shape for key, shape in shapes.items()}


def _head_shapes(sizes: _Sizes, classes: int) -> dict[str, Shape]:
    width, half = sizes.d_model, sizes.d_model // 2

    def perceptron(name: str, inputs: int, hidden: int, outputs: int) -> dict[str, Shape]:
        first, last = linear_shapes(f"{name}.1", hidden, inputs), linear_shapes(f"{name}.3", outputs, hidden)
        return _norm(f"{name}.0", inputs) | first | last

    def mixture(name: str, size: int) -> dict[str, Shape]:
        gate = linear_shapes(f"{name}.gate", 1, size) | {f"{name}.layer_bias": (sizes.encoder_layers,)}
        return perceptron(f"{name}.project", width, size, size) | gate | _norm(f"{name}.out_norm", size)

    shapes = perceptron("score_head", 4 * width, 512, OUTPUTS)
    for family, (count, size) in FAMILIES.items():
        shapes |= mixture(f"score_mix.{family}", size) | linear_shapes(f"score_delta.{family}", count, size)
    shapes |= _norm("frame_head.0", width) | linear_shapes("frame_head.1", half, width)
    shapes |= linear_shapes("frame_head.3", half, half, 7) | linear_shapes("frame_head.5", 1, half, 1)
    shapes |= linear_shapes("proposal_head", 2, half, 3)
    return shapes | mixture("event_mix", 64) | perceptron("event_head", width + 64, 256, classes)


def _norm(name: str, width: int) -> dict[str, Shape]:
    return {f"{name}.weight": (width,), f"{name}.bias": (width,)}
