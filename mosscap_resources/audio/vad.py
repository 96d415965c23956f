"""Where there is speech: Silero VAD through ONNX Runtime."""

from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from mosscap_resources.dsp.levels import runs
from mosscap_resources.inference.onnx_sessions import open_session
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave
from mosscap_resources.system.threads import loaded_once

FRAME_SAMPLES = 512
FRAME_S = FRAME_SAMPLES / MODEL_SAMPLE_RATE
CHUNK_SAMPLES = 125 * FRAME_SAMPLES
_CONTEXT_SAMPLES = 64
_MODEL_FILE = "silero_vad/data/silero_vad_16k_sequence.onnx"

_STARTS_SPEECH = 0.5
_CONTINUES_SPEECH = 0.3
_MIN_SILENCE_S = 0.1
_MIN_SPEECH_S = 0.09

# Silero misses quiet speech, so it hears everything raised to this peak.
_TARGET_PEAK = 0.5
_MAX_GAIN = 1000.0
_PEAK_DECAY = 0.5


class SpeechDetector:
    """Rates one recording, fed in order as the chunks that `in_chunks` makes."""

    def __init__(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._context = np.zeros(_CONTEXT_SAMPLES, np.float32)
        self._peak = 0.0
        self._probabilities = [np.zeros(0, np.float32)]
        self._samples = 0

    def feed(self, chunk: Wave) -> None:
        self._samples += len(chunk)
        chunk = chunk - chunk.mean()
        self._peak = max(float(np.abs(chunk).max()), self._peak * _PEAK_DECAY, _TARGET_PEAK / _MAX_GAIN)
        raised = chunk * max(1.0, _TARGET_PEAK / self._peak)
        samples = np.concatenate([self._context, raised, np.zeros(-len(chunk) % FRAME_SAMPLES, np.float32)])
        frames = np.lib.stride_tricks.sliding_window_view(samples, _CONTEXT_SAMPLES + FRAME_SAMPLES)
        probabilities, self._hidden, self._cell = _session().run(
            ["speech_probs", "hn", "cn"],
            {"input": np.ascontiguousarray(frames[::FRAME_SAMPLES]), "h": self._hidden, "c": self._cell},
        )
        self._context = samples[-_CONTEXT_SAMPLES:]
        self._probabilities.append(probabilities.reshape(-1).copy())

    def regions(self) -> list[Span]:
        """The speech so far, with no padding."""
        probabilities = np.concatenate(self._probabilities)
        duration_s = self._samples / MODEL_SAMPLE_RATE
        regions: list[Span] = []
        for first, stop in runs(probabilities >= _CONTINUES_SPEECH).tolist():
            if probabilities[first:stop].max() < _STARTS_SPEECH:
                continue
            start_s = first * FRAME_S
            if regions and start_s - regions[-1].end_s < _MIN_SILENCE_S:
                start_s = regions.pop().start_s
            regions.append(Span(start_s, min(stop * FRAME_S, duration_s)))
        return [region for region in regions if region.duration_s >= _MIN_SPEECH_S]


def speech_regions(blocks: Iterable[Wave]) -> list[Span]:
    """The speech in a stream of 16 kHz blocks, with no padding."""
    detector = SpeechDetector()
    for chunk in in_chunks(blocks):
        detector.feed(chunk)
    return detector.regions()


def in_chunks(blocks: Iterable[Wave]) -> Iterator[Wave]:
    """Regroup a stream into 4 s chunks, so that no result depends on how the decoder divides a file."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block], dtype=np.float32)
        while len(held) >= CHUNK_SAMPLES:
            yield held[:CHUNK_SAMPLES]
            held = held[CHUNK_SAMPLES:]
    if len(held):
        yield held


@loaded_once
def _session() -> Any:
    # Importing silero_vad would import torch.
    return open_session(Path(str(distribution("silero-vad").locate_file(_MODEL_FILE))))
