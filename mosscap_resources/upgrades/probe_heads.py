"""Keeps the probe heads and baselines of earlier releases working."""

import numpy as np
from numpy.typing import NDArray

EARLIER_SHIPPED_HEADS = ("probe:5da31acb898e44d07f0d", "probe:8919b8d34412f77021ab")
"""These were fitted to the same scales as the current heads, so baselines saved with them still apply."""


def format_1_emotion_scores(
    probabilities: dict[str, NDArray[np.floating]],
) -> dict[str, NDArray[np.floating]]:
    """A heads file of format 1 has one binary head for each emotion, and scores as it always did."""
    scores = {}
    for name, own in probabilities.items():
        # Elation and the four unpleasant emotions discount each other, so the two sides never both pass 0.5.
        opposites = [p for rival, p in probabilities.items() if (rival == "Elation") != (name == "Elation")]
        unopposed = own * (1 - np.max(opposites, axis=0, initial=0))
        scores[name] = np.interp(unopposed, (0.0, 0.3, 0.6, 0.8, 0.95, 1.0), (0.0, 0.1, 0.6, 0.8, 1.8, 3.0))
    return scores
