"""Fetches, reads and validates a model's checkpoint files without importing transformers."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub

WEIGHTS = "model.safetensors"
FILES = ("config.json", "generation_config.json", "tokenizer.json", WEIGHTS)
Shape = tuple[int, ...]


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise MosscapError(f"Cannot read the model file {path}: {error}") from error


def fetch_checkpoint(model: str, revision: str | None, model_type: str) -> Path:
    """The model's folder. Another architecture or damaged weights are refused before any work."""
    folder = hub.fetch(model, FILES, revision)
    found = read_json(folder / "config.json").get("model_type")
    if found != model_type:
        raise MosscapError(
            f"{folder / 'config.json'} describes a {found} model, but this back end needs {model_type}. "
            "Check asr.backend and asr.model."
        )
    try:
        with safe_open(folder / WEIGHTS, "numpy"):
            pass
    except (OSError, SafetensorError) as error:
        raise MosscapError(f"Cannot read the model file {folder / WEIGHTS}: {error}") from error
    return folder


def read_weights(folder: Path, prefix: str) -> dict[str, NDArray[np.float32]]:
    """The arrays under `prefix`, named without it. The file is unmapped again, so the rest costs no RAM."""
    with safe_open(folder / WEIGHTS, "numpy") as file:
        return {
            name.removeprefix(prefix): file.get_tensor(name).astype(np.float32, copy=False)
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if name.startswith(prefix)
        }


def require_key(path: Path, content: Mapping[str, Any], key: str) -> Any:
    if key not in content:
        found = ", ".join(map(str, list(content)[:6])) or "nothing"
        raise MosscapError(f"{path} has no {key!r}; it starts with {found}.")
    return content[key]


def checked_tensors(
    path: Path, state: Mapping[str, Any], shapes: Mapping[str, Shape], *, others: bool = False
) -> dict[str, Any]:
    """The tensors named in `shapes`. Further keys mean another architecture, unless `others` allows them."""
    for key, shape in shapes.items():
        found = tuple(getattr(require_key(path, state, key), "shape", ()))
        if found != shape:
            raise MosscapError(f"{path}: {key!r} has shape {list(found)}, but {list(shape)} is needed.")
    if not others and (unexpected := sorted(set(state) - set(shapes))):
        raise MosscapError(f"{path} has weights that this model lacks: {', '.join(unexpected[:6])}.")
    return {key: state[key] for key in shapes}


def linear_shapes(name: str, outputs: int, *inputs: int) -> dict[str, Shape]:
    """Of a linear layer, or of a convolution if a length follows its inputs."""
    return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}
