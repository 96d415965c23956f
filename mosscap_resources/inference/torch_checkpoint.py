"""Reading weight files without running code from them."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.checkpoint import checked_tensors

State = dict[str, torch.Tensor]

# LAION's heads keep their statistics as NumPy values. NumPy 1 and 2 pickle those under different names.
_REBUILDERS = {"_reconstruct": np.zeros(1).__reduce__()[0], "scalar": np.float32(0).__reduce__()[0]}
_NUMPY_DATA: list[Any] = [
    np.ndarray,
    np.dtype,
    *(type(np.dtype(kind)) for kind in ("f2", "f4", "f8", "i4", "i8", "?", "U")),
    *(
        (function, f"numpy.{core}.multiarray.{name}")
        for core in ("core", "_core")
        for name, function in _REBUILDERS.items()
    ),
]


def read_checkpoint(path: Path) -> dict[str, Any]:
    """The file's dictionary. Its tensors are memory-mapped, so they cost nothing until they are used."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_NUMPY_DATA):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        found = ", ".join(_refused_names(path)) or "objects"
        raise MosscapError(
            f"{path} holds more than weights ({found}), and mosscap runs no code from a checkpoint."
        ) from error
    except (OSError, RuntimeError, ValueError, EOFError, SafetensorError) as error:
        raise MosscapError(
            f"{path} is damaged or is not a checkpoint; download it again. ({error})"
        ) from error
    if not isinstance(content, dict):
        raise MosscapError(f"{path} holds a {type(content).__name__}, not a dictionary of weights.")
    return content


def load_weights(module: torch.nn.Module, path: Path, state: Mapping[str, Any], prefix: str = "") -> None:
    """Give `module` every one of its weights from the keys under `prefix`."""
    shapes = {prefix + key: tuple(value.shape) for key, value in module.state_dict().items()}
    weights = checked_tensors(path, state, shapes, others=True)
    module.load_state_dict({key.removeprefix(prefix): value for key, value in weights.items()}, assign=True)
    module.eval().requires_grad_(False)


def _refused_names(path: Path) -> list[str]:
    try:
        with torch.serialization.safe_globals(_NUMPY_DATA):
            return sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    except (pickle.UnpicklingError, ValueError):
        return []
