"""Checking that a model file holds the keys and shapes that its loader expects."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mosscap_resources.errors import MosscapError

Shape = tuple[int, ...]


def entry(path: Path, content: Mapping[str, Any], key: str) -> Any:
    if key not in content:
        found = ", ".join(map(str, list(content)[:6])) or "nothing"
        raise MosscapError(f"{path} has no {key!r}; it starts with {found}.")
    return content[key]


def checked(
    path: Path, state: Mapping[str, Any], shapes: Mapping[str, Shape], *, others: bool = False
) -> dict[str, Any]:
    """The tensors named in `shapes`. Further keys mean another architecture, unless `others` allows them."""
    for key, shape in shapes.items():
        found = tuple(getattr(entry(path, state, key), "shape", ()))
        if found != shape:
            raise MosscapError(f"{path}: {key!r} has shape {list(found)}, but {list(shape)} is needed.")
    if not others and (unexpected := sorted(set(state) - set(shapes))):
        raise MosscapError(f"{path} has weights that this model lacks: {', '.join(unexpected[:6])}.")
    return {key: state[key] for key in shapes}


def linear_shapes(name: str, outputs: int, *inputs: int) -> dict[str, Shape]:
    """Of a linear layer, or of a convolution if a length follows its inputs."""
    return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}
