"""The intensity ladder."""

import numpy as np
from numpy.typing import NDArray

BARE, SOMEWHAT, NOTABLY, VERY, EXTREMELY = range(5)
STEPS = (1.0, 1.5, 2.0)


def rounded(z: NDArray[np.floating]) -> NDArray[np.floating]:
    """Scores are stored as float32, whose noise would otherwise carry a z of exactly 2 over the step."""
    return np.round(z, 3)


def ladder(z: NDArray[np.floating]) -> NDArray[np.int8]:
    """Above 2 extremely, above 1.5 very, above 1 notably, else somewhat."""
    return (SOMEWHAT + np.searchsorted(STEPS, rounded(np.abs(z)), side="left")).astype(np.int8)
