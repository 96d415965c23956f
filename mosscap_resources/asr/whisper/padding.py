"""Whisper needs its 30 s window, but few of the padding's frames: most can be averaged in groups.

The exception is a handful of places that its encoder has learnt to use as scratch space. Without those it
makes twice the errors, so only a checkpoint whose places are known is spared its padding.
"""

import numpy as np
from numpy.typing import NDArray

SCRATCH_FRAMES = {"openai/whisper-large-v3-turbo": (538, 565, 971, 1455)}
"""Where a short clip's last states are over ten times the usual size."""
SCRATCH_REACH = 5
MARGIN_FRAMES = 50
GROUP_FRAMES = 7
"""Odd, since the states repeat about every eight frames."""


def thinned(
    states: NDArray[np.float32], sounding: int, scratch: tuple[int, ...]
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Fewer states, of which the first `sounding` are as they were, and how many frames each stands for."""
    frames = np.arange(len(states))
    alone = frames < sounding + MARGIN_FRAMES
    alone |= np.abs(frames[:, None] - scratch).min(axis=1) <= SCRATCH_REACH
    starts = np.flatnonzero(alone | np.roll(alone, 1) | (frames % GROUP_FRAMES == 0))
    counts = np.diff(starts, append=len(states))
    return (np.add.reduceat(states, starts) / counts[:, None]).astype(np.float32), counts
