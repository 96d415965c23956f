"""From an emotion classifier's log-odds to emotion scores.

A class's probability decides whether the emotion is named. How strongly it is performed decides its score.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.inference.activations import softmax

CLASSES = ("Anger", "Disgust", "Fear", "Elation", "Sadness")
OTHER_EMOTION = "other"
"""Stands for the emotions that are never named, so that they are not taken for the nearest class."""
LOG_ODDS = tuple(f"log_odds_{name}" for name in (*CLASSES, OTHER_EMOTION))
"""The stored columns. Each is against plain speech."""
NAMED_FROM = 0.55
"""The probability from which an emotion is named. It was set by leaving out one corpus at a time."""
EMOTION_SPREAD = 0.4
"""About the spread of ordinary speech on LAION's 0-4 scale."""
NAMED_SCORE = 1.5 * EMOTION_SPREAD
"""The default gate names an emotion above this score."""

_EFFORT, _DISTRESS = ("AROU", "TENS", "S_DRAM"), ("VULN", "S_DRAM")
# The dimensions that show each emotion's strength, and their mean where the plain word, "very" and the
# strong word begin.
_STRENGTH = {
    "Anger": (_EFFORT, (2.6, 3.45, 3.9)),
    "Disgust": (_EFFORT, (2.4, 3.2, 3.8)),
    "Fear": (_EFFORT, (2.5, 3.2, 3.7)),
    "Elation": (_EFFORT, (2.8, 3.45, 3.9)),
    "Sadness": (_DISTRESS, (2.5, 3.3, 3.8)),
}
_SCORE_AT_STEPS = (NAMED_SCORE + 0.02, 0.68, 0.82, 1.5, 3.5)
"""At the mildest, at each of those three steps, and at the strongest."""
_PLAIN_SCORE = 0.75
_BLEAK_VALENCE = 1.6
"""Cold anger takes little effort, yet it is not mild."""
_POSITIVE_VALENCE, _NEGATIVE_VALENCE = (0.8, 1.6), (3.0, 4.0)
DIMENSIONS_READ = ("VALN", "VULN", *_EFFORT)

FloatArray = NDArray[np.floating]


def class_probabilities(log_odds: FloatArray, valence: FloatArray) -> FloatArray:
    """A column for each of CLASSES. `log_odds` has one for each of LOG_ODDS, with NaN for a missing class."""
    logits = np.pad(np.nan_to_num(log_odds, nan=-np.inf), ((0, 0), (1, 0)))
    probabilities = softmax(logits, axis=1)[:, 1:-1]
    # Shouted joy and shouted rage sound alike to the classes, so valence may overrule either.
    positive = np.nan_to_num(np.interp(valence, _POSITIVE_VALENCE, (0, 1)), nan=1)
    negative = np.nan_to_num(np.interp(valence, _NEGATIVE_VALENCE, (1, 0)), nan=1)
    credible = np.column_stack([positive if name == "Elation" else negative for name in CLASSES])
    return np.where(np.isnan(log_odds[:, :-1]), np.nan, probabilities * credible)


def emotion_scores(log_odds: FloatArray, dimensions: Mapping[str, FloatArray]) -> FloatArray:
    """A column for each of CLASSES. `dimensions` has DIMENSIONS_READ, with NaN where one is unknown."""
    probabilities = class_probabilities(log_odds, dimensions["VALN"])
    unnamed = np.interp(probabilities, (0, 0.25, NAMED_FROM), (0, 0.1, NAMED_SCORE))
    named = np.column_stack([_performed(name, dimensions) for name in CLASSES])
    return np.where(probabilities > NAMED_FROM, named, unnamed)


def _performed(emotion: str, dimensions: Mapping[str, FloatArray]) -> FloatArray:
    shown_by, steps = _STRENGTH[emotion]
    strength = np.mean([dimensions[code] for code in shown_by], axis=0)
    score = np.interp(strength, (steps[0] - 1, *steps, steps[-1] + 1), _SCORE_AT_STEPS)
    is_bleak = (dimensions["VALN"] < _BLEAK_VALENCE) & (emotion != "Elation")
    return np.where(np.isnan(score) | (is_bleak & (score < _PLAIN_SCORE)), _PLAIN_SCORE, score)
