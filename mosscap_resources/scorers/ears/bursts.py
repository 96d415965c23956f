"""Which of the model's proposed events to believe. Most are false, so its two burst heads must agree."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.dsp.levels import runs
from mosscap_resources.scorers.base import UNCLEAR, SoundEvent
from mosscap_resources.scorers.windows import FRAMES_PER_S

# LAION's own cuts.
SURE_ONSET = 0.7
SHORTEST_FRAMES = 4
SURE_CLASS = 0.5

LIKELY_FRAME, SURE_FRAMES = 0.5, 0.8
"""A burst is a run of frames above the first, whose mean is above the second."""
ONSET_LEAD_FRAMES = 5
LONGEST_LOG_LENGTH = 8
PART_OF_SPEECH = ("Breath", "Low Mumble", "Whispered Mumble")
GENERAL_CLASSES = {
    "Laughter": ("Laughter", "Guffaw", "Chuckle", "Giggle", "Snicker", "Cackle"),
    "Sigh": ("Sigh",),
    "Throat Clearing": ("Throat Clearing", "Ahem"),
}
"""With the endings of the classes that each takes in: a laugh of no clear kind is still a laugh."""


def trusted_bursts(
    probability: NDArray[np.float32],
    onset: NDArray[np.float32],
    log_length: NDArray[np.float32],
    classes: Callable[[slice], Mapping[str, float]],
) -> list[SoundEvent]:
    """Each run of sure frames, named after the surest event that starts in or just before it."""
    bursts = []
    for first, stop in runs(probability > LIKELY_FRAME).tolist():
        earliest = max(first - ONSET_LEAD_FRAMES, 0)
        start = earliest + int(onset[earliest:stop].argmax())
        end = start + round(float(np.expm1(log_length[start].clip(0, LONGEST_LOG_LENGTH))))
        shared = min(end, stop) - max(start, first)
        if (
            onset[start] < SURE_ONSET
            or shared < SHORTEST_FRAMES
            or probability[first:stop].mean() < SURE_FRAMES
        ):
            continue
        if (kind := _kind(classes(slice(start, end)))) not in PART_OF_SPEECH:
            bursts.append(SoundEvent(kind, first / FRAMES_PER_S, stop / FRAMES_PER_S))
    return bursts


def _kind(probabilities: Mapping[str, float]) -> str:
    likeliest = max(probabilities, key=probabilities.__getitem__)
    if probabilities[likeliest] >= SURE_CLASS or likeliest in PART_OF_SPEECH:
        return likeliest
    for general, endings in GENERAL_CLASSES.items():
        if (
            sum(probability for name, probability in probabilities.items() if name.endswith(endings))
            >= SURE_CLASS
        ):
            return general
    return UNCLEAR
