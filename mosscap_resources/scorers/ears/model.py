"""Scores and bursts from one unpadded pass over a wave."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import spectra
from mosscap_resources.inference.int8_runner import (
    LazySession,
    Steps,
    graph_sessions,
    load_sessions,
    run_each,
)
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.base import Scored, SoundEvent
from mosscap_resources.scorers.catalog import RANGES, SCORES
from mosscap_resources.scorers.ears.bursts import trusted_bursts
from mosscap_resources.scorers.ears.release import Release
from mosscap_resources.scorers.windows import score_in_windows
from mosscap_resources.system.threads import Result

States = NDArray[np.float32]
"""[layers, frames, width]: the output of every layer, before the encoder's last norm."""

GRAPH_VERSION = 1
SHORTEST_SAMPLES = MODEL_SAMPLE_RATE // 10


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
        return self._encoder.run(
            [np.pad(wave, (0, max(SHORTEST_SAMPLES - len(wave), 0))) for wave in waves], read
        )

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
