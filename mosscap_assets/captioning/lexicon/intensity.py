"""The intensity ladder."""

import numpy as np
from numpy.typing import NDArray

BARE, SOMEWHAT, NOTABLY, VERY, EXTREMELY = range(5)
STEPS = (1.0, 1.5, 2.0)
STEPS_ABOVE_CUT = (0.2, 0.55, 0.9)


def rounded(z: NDArray[np.floating]) -> NDArray[np.floating]:
    """Scores are stored as float32, whose noise would otherwise carry a z of exactly 2 over the step."""
    return np.round(z, 3)


def intensity_level(z: NDArray[np.floating], cut: float | NDArray[np.floating] = 0) -> NDArray[np.int8]:
    """Above 2 extremely, above 1.5 very, above 1 notably, else somewhat.

    A `cut` above 0.8 pushes the steps ahead of it, or the mild rungs could never be written.
    """
    size, levels = rounded(np.abs(z)), np.full(z.shape, SOMEWHAT, dtype=np.int8)
    for step, above_cut in zip(STEPS, STEPS_ABOVE_CUT, strict=True):
        levels += size > rounded(np.maximum(step, np.add(cut, above_cut))).astype(size.dtype)
    return levels
