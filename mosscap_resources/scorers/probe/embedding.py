"""A sentence's features in 128 bytes: small enough to store, so that a user's labels can be learnt later."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from mosscap_resources.records import Floats
from mosscap_resources.scorers.base import EMBEDDING_STEPS
from mosscap_resources.scorers.probe.heads import standardised

EMBEDDING_FILE = Path(__file__).with_name("embedding.safetensors")


@dataclass(frozen=True)
class Embedder:
    centre: Floats
    scale: Floats
    axes: NDArray[np.float16]
    """A row for each feature, and one for the offset."""
    ordinary: NDArray[np.int8]
    """The mean embeddings of some ordinary speakers, and some of their single sentences'."""

    def embed(self, features: Floats) -> NDArray[np.int8]:
        # Not a matrix product, whose rounding may follow the number of threads.
        design = standardised(features, self.centre, self.scale)
        exact = np.einsum("sf,fe->se", design, self.axes.astype(np.float32))
        return np.clip(np.rint(exact * EMBEDDING_STEPS), -127, 127).astype(np.int8)

    def save(self, path: Path) -> None:
        save_file({name: np.ascontiguousarray(tensor) for name, tensor in vars(self).items()}, path)

    @classmethod
    @cache
    def shipped(cls) -> Self:
        tensors = load_file(EMBEDDING_FILE)
        return cls(*(tensors[part.name] for part in fields(cls)))
