"""LAION's 99 heads, fused into a few matrix products."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.checkpoint import checked_tensors, linear_shapes, require_key
from mosscap_resources.inference.torch_checkpoint import State, read_checkpoint
from mosscap_resources.scorers.catalog import RANGES

SMALLEST_SD = 1e-6
PROJECTED = 64
SMALL_LAYERS = {"mlp.2": (64, PROJECTED), "mlp.5": (32, 64), "mlp.8": (16, 32), "mlp.11": (1, 16)}
HEADS_PER_BLOCK = 8
"""All 40 in one tensor would pass 2**31 elements, which some GPU kernels cannot index."""


class VoiceHeads:
    """The 59 small heads on the VoiceCLAP embedding: dimensions, genuineness and blend, in `paths`' order."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        first = next(iter(paths.values()))
        self.width = np.ravel(require_key(first, read_checkpoint(first), "mu")).size
        heads = [_read_voice_head(path, self.width) for path in paths.values()]
        # Float64, because folding a tiny sd into the weights makes large terms that must cancel.
        self._first = torch.cat([head["f1.weight"] / head["sd"] for head in heads])
        self._first_bias = torch.cat(
            [head["f1.bias"] - head["f1.weight"] @ (head["mu"] / head["sd"]) for head in heads]
        )
        self._second = torch.block_diag(*(head["f2.weight"] for head in heads))
        self._second_bias = torch.cat([head["f2.bias"] for head in heads])
        self._low, self._high = torch.tensor([RANGES[name] for name in paths]).T

    def __call__(self, embeddings: torch.Tensor) -> torch.Tensor:
        hidden = functional.gelu(functional.linear(embeddings.double(), self._first, self._first_bias))
        return functional.linear(hidden, self._second, self._second_bias).float().clamp(self._low, self._high)


def _read_voice_head(path: Path, width: int) -> State:
    content = read_checkpoint(path)
    state = require_key(path, content, "state_dict")
    hidden = len(require_key(path, state, "f1.weight"))
    head = checked_tensors(path, state, linear_shapes("f1", hidden, width) | linear_shapes("f2", 1, hidden))
    statistics = {key: torch.tensor(np.ravel(require_key(path, content, key))) for key in ("mu", "sd")}
    head |= checked_tensors(path, statistics, {"mu": (width,), "sd": (width,)})
    head = {key: value.double() for key, value in head.items()}
    if not all(value.isfinite().all() for value in head.values()):
        raise MosscapError(f"{path} holds values that are not numbers; download it again.")
    return head | {"sd": head["sd"].clamp_min(SMALLEST_SD)}


class EmotionHeads:
    """The 40 Empathic-Insight heads: flattened encoder frames to one score per file in `paths`.

    The small layers of all heads run as one batch. The first layers, 295 MB each, are read one file at a
    time and unmapped again, since mapped pages count as memory, unless `keep_loaded` has stacked them on the
    device.
    """

    def __init__(self, paths: Sequence[Path], inputs: int, device: torch.device, dtype: torch.dtype) -> None:
        self._paths, self._device, self._dtype = paths, device, dtype
        self._shapes = linear_shapes("proj", PROJECTED, inputs)
        for name, (outputs, width) in SMALL_LAYERS.items():
            self._shapes |= linear_shapes(name, outputs, width)
        heads = [self._read(path) for path in paths]
        self._small = {
            key: torch.stack([head[key].float() for head in heads])
            for key in self._shapes
            if key != "proj.weight"
        }
        self._blocks: list[torch.Tensor] = []
        self.loaded_bytes = len(paths) * PROJECTED * inputs * dtype.itemsize

    def keep_loaded(self) -> None:
        self._blocks = [
            torch.cat([self._projection(path) for path in self._paths[start : start + HEADS_PER_BLOCK]])
            for start in range(0, len(self._paths), HEADS_PER_BLOCK)
        ]

    def __call__(self, frames: torch.Tensor) -> torch.Tensor:
        """`frames` is [sentences, inputs], on the device. Returns [sentences, heads], on the CPU."""
        projections = self._blocks or map(self._projection, self._paths)
        projected = torch.cat([(frames @ weight.T).float().cpu() for weight in projections], dim=1)
        hidden = projected.unflatten(1, (-1, PROJECTED)).transpose(0, 1) + self._small["proj.bias"][:, None]
        for name in SMALL_LAYERS:
            weight, bias = self._small[f"{name}.weight"], self._small[f"{name}.bias"]
            hidden = torch.baddbmm(bias[:, None], hidden.relu(), weight.mT)
        return hidden[..., 0].T

    def _projection(self, path: Path) -> torch.Tensor:
        return self._read(path)["proj.weight"].to(self._device, self._dtype)

    def _read(self, path: Path) -> State:
        # Heads that were trained under torch.compile carry its prefix.
        state = {key.removeprefix("_orig_mod."): value for key, value in read_checkpoint(path).items()}
        return checked_tensors(path, state, self._shapes)
