"""Scores and bursts from one unpadded pass over a wave.

Most events that the model proposes are false, so its two burst heads must agree on a burst.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import FRAMES_PER_S, spectra
from mosscap_resources.dsp.levels import runs
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.inference.int8_runner import (
    LazySession,
    Steps,
    graph_sessions,
    load_sessions,
    run_each,
)
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.base import UNCLEAR, Scored, SoundEvent
from mosscap_resources.scorers.catalog import RANGES, SCORES
from mosscap_resources.scorers.ears.release import Release
from mosscap_resources.scorers.windows import score_in_windows
from mosscap_resources.system.threads import Result

# LAION's own thresholds.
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
"""Each with the name endings of the classes that it covers: a laugh of no clear kind is still a laugh."""

States = NDArray[np.float32]
"""[layers, frames, width]: the output of every layer, before the encoder's last norm."""

GRAPH_VERSION = 1
SHORTEST_SAMPLES = MODEL_SAMPLE_RATE // 10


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
        if sum(each for name, each in probabilities.items() if name.endswith(endings)) >= SURE_CLASS:
            return general
    return UNCLEAR


class EarsEncoder(Protocol):
    def run(self, waves: Sequence[Wave], read: Callable[[States], Result]) -> list[Result]:
        """What `read` makes of each wave's states, which are too large to keep for all."""


class EarsModel:
    def __init__(self, release: Release, encoder: EarsEncoder) -> None:
        self._release, self._encoder = release, encoder
        self._scores, self._frames, self._event_class = map(
            _sessions(release), ("scores", "frames", "event_class")
        )

    def score(self, waves: Sequence[Wave]) -> Scored:
        values = score_in_windows("ears", waves, lambda windows: np.stack(self._run(windows, self._values)))
        return Scored(values.clip(*np.array([RANGES[name] for name in SCORES], np.float32).T))

    def locate(self, waves: Sequence[Wave]) -> list[list[SoundEvent]]:
        return self._run(waves, self._bursts)

    def _run(self, waves: Sequence[Wave], read: Callable[[States], Result]) -> list[Result]:
        return self._encoder.run([pad_to(wave, SHORTEST_SAMPLES) for wave in waves], read)

    def _values(self, states: States) -> NDArray[np.float32]:
        [[outputs]] = self._scores(states=states)
        return outputs[self._release.slots] * self._release.std + self._release.mean

    def _bursts(self, states: States) -> list[SoundEvent]:
        probability, onset, log_length = (each.ravel() for each in self._frames(states=states))
        return trusted_bursts(probability, onset, log_length, partial(self._classes, states))

    def _classes(self, states: States, frames: slice) -> dict[str, float]:
        [[probabilities]] = self._event_class(states=states[:, frames])
        return dict(zip(self._release.classes, probabilities.tolist(), strict=True))


class OnnxEncoder:
    """In int8 on ONNX Runtime: the default on a CPU."""

    def __init__(self, release: Release, threads: int) -> None:
        session = _sessions(release)
        self._front = session("front")
        self._layers = [session("encoder_layer", index) for index in range(release.layers)]
        self._threads = threads

    def run(self, waves: Sequence[Wave], read: Callable[[States], Result]) -> list[Result]:
        def job(wave: Wave) -> Steps[Result]:
            states = self._front(spectra=spectra(wave))
            for layer in self._layers:
                yield
                states += layer(states=states[-1])
            return read(np.stack(states[1:]))

        load_sessions(self._layers, self._threads)
        return run_each(waves, job, self._threads)


def _sessions(release: Release) -> Callable[..., LazySession]:
    return graph_sessions("mosscap_resources.scorers.ears.graphs", release.checkpoint, GRAPH_VERSION)
