"""Fetching and reading a transformers checkpoint folder without transformers."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from mosscap_resources import hub
from mosscap_resources.errors import MosscapError

WEIGHTS = "model.safetensors"
FILES = ("config.json", "generation_config.json", "tokenizer.json", WEIGHTS)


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
