"""Softmax and sigmoid in NumPy. SciPy has both, but importing it would slow every command."""

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray[np.floating], axis: int) -> NDArray[np.floating]:
    odds = np.exp(logits - logits.max(axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)


def sigmoid(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    """Written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)
